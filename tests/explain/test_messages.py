"""Each wording reaches its likeliest cause, and its near misses do not."""
# ruff: noqa: E501  (one case a line)

import subprocess

import pytest

import mkldoctor
from mkldoctor.finding import leading
from mkldoctor.logs.check import findings_in

CONDA = "/srv/miniforge3/envs/lab"
SITE = f"{CONDA}/lib/python3.11/site-packages"
VENV = "/srv/work/venv/lib/python3.11/site-packages"
NOT_OPENED = "cannot open shared object file: No such file or directory"

# The text, the rule of its first finding, and words from that finding.
CASES = [
    (f"OSError: {VENV}/net/libnet.so: undefined symbol: mkldnn_stream_submit", "shadowed-library", "MKL-DNN 0.19"),
    ("./net: symbol lookup error: ./net: undefined symbol: _ZN4dnnl4impl3fooEv", "shadowed-library", "dnnl::impl"),
    ("/srv/a.so: undefined symbol: dnnl_threadpool_interop_stream_create", "undefined-symbol", "THREADPOOL"),
    (f"ImportError: {SITE}/torch/lib/libtorch_cpu.so: undefined symbol: iJIT_IsProfilingActive", "symbol-removed", f"-p {CONDA} -c conda-forge mkl=2024.0.0"),
    ("ld: /srv/lib/libtorch_cpu.so: undefined reference to `iJIT_GetNewMethodID'", "symbol-removed", "mkl=2024.0.0"),
    (f"ImportError: {SITE}/x/libx.so: undefined symbol: cblas_gemm_f16f16f32", "symbol-too-new", "mkl=2024.0.0"),
    (f"ImportError: {VENV}/quant.so: undefined symbol: cblas_sgemm_pack", "mkl-only-symbol", "-lmkl_rt"),
    ("\tundefined symbol: DftiFreeDescriptor\t(./libfft.so)", "mkl-only-symbol", "libfft.so"),
    (f"ImportError: {VENV}/scipy/linalg/_x.so: undefined symbol: cblas_ddot", "undefined-symbol", "--only-binary"),
    ("ImportError: /srv/ext.so: undefined symbol: LAPACKE_dsyev", "undefined-symbol", "-llapacke"),
    ("ImportError: /srv/ext.so: undefined symbol: _Z10cblas_ddotiPKdiS0_i", "undefined-symbol", 'extern "C"'),
    ("ImportError: /srv/ext.so: undefined symbol: GOMP_parallel", "undefined-symbol", "-fopenmp"),
    ("ImportError: /srv/ext.so: undefined symbol: __kmpc_fork_call", "undefined-symbol", "-liomp5"),
    ("/srv/ext.so: undefined symbol: GOMP_teams_reg, version GOMP_5.0", "shadowed-library", "OpenMP"),
    ("R: symbol lookup error: /srv/libmkl_intel_thread.so.2: undefined symbol: __kmpc_barrier", "openmp-not-linked", "libiomp5.so"),
    ("/srv/libmkl_gnu_thread.so: undefined symbol: omp_in_parallel", "openmp-not-linked", "libgomp.so.1"),
    ("**python: symbol lookup error: /srv/libmkl_vml_avx.so: undefined symbol: mkl_serv_getenv**", "mkl-layers-private", "-lmkl_rt"),
    ("undefined symbol: mkl_sparse_optimize_bsr_trsm_i8", "mkl-layers-private", "LD_PRELOAD"),
    ("ImportError: /srv/libmkl_gf_lp64.so: undefined symbol: mkl_lapack_ao_zgetrf", "mkl-mixed-releases", "different releases"),
    ("ImportError: /srv/libmkl_intel_lp64.so.2: undefined symbol: mkl_blas_dsyrk", "mkl-layer-missing", "--no-as-needed"),
    ("Intel MKL function load error: cpu specific dynamic library is not loaded.", "mkl-mixed-releases", "releases"),
    ("Intel oneMKL FATAL ERROR: Cannot load libmkl_avx512.so.2 or libmkl_def.so.2.", "mkl-kernels-missing", "libmkl_def.so.2"),
    (f"INTEL MKL ERROR: /tmp/_MEI42/libmkl_def.so.1: {NOT_OPENED}.", "mkl-kernels-missing", "PyInstaller"),
    (f"INTEL MKL ERROR: {SITE}/solver.libs/libmkl_core.so.2: {NOT_OPENED}.", "mkl-kernels-missing", "bundled"),
    ("**Intel MKL FATAL ERROR: Cannot load libmkl_core.so.**", "library-off-path", "-name libmkl_core.so "),
    ("Intel MKL FATAL ERROR: Cannot load /srv/my work (2)/libmkl_sequential.so.2.", "library-off-path", "'/srv/my work (2)'"),
    ("Intel MKL FATAL ERROR: Cannot load libmkl_tbb_thread.so.2.", "library-not-found", "libtbb.so.12"),
    ("INTEL MKL ERROR: /srv/libmkl_tbb_thread.so: undefined symbol: _ZN3tbb4task4selfEv.", "library-not-found", "tbb==2020"),
    (f"Intel MKL FATAL ERROR: Cannot load {VENV}/torch/lib/libtorch_cpu.so.", "working-folder-gone", "getcwd"),
    (f"Intel MKL FATAL ERROR: Cannot load {CONDA}/lib/libmkl_rt.so.", "working-folder-gone", "working directory"),
    ("Intel MKL FATAL ERROR: Cannot load libmkl_mc3.so or libmkl_def.so.", "mkl-layers-private", "PyInstaller"),
    ("a.c:(.text+0x1): undefined reference to `cblas_dgemm'", "library-not-linked", "lacks the C interface"),
    ("Intel MKL FATAL ERROR: Cannot load <mkl-loader>.", "working-folder-gone", "working directory"),
    (f'File "{SITE}/nn/x.py"\nImportError: libmkl_rt.so.2: {NOT_OPENED}', "soname-mismatch", "mkl=2025"),
    (f"OSError: libmkl_rt.so.1: {NOT_OPENED}", "soname-mismatch", "mkl=2021.4.0"),
    (f"./solve: error while loading shared libraries: libmkl_rt.so.2: {NOT_OPENED}", "library-off-path", "setvars.sh"),
    ("\tlibmkl_core.so.2 => not found", "library-off-path", "libmkl_core.so.2"),
    ("ImportError: Shared library mkl_rt not found. Use environment variable", "library-off-path", "libmkl_rt.so"),
    ("The third-party dynamic library (libmklml_intel.so) that Paddle depends on", "library-off-path", "MKLML"),
    ("ld: warning: libdnnl.so.2, needed by /srv/sdk/lib/libinfer.so, not found", "library-off-path", "-rpath-link"),
    (f"{CONDA}/compiler_compat/ld: warning: libgomp.so.1, needed by a.so, not found", "library-off-path", "-print-file-name"),
    ("ImportError: libmkl_rt.so.1: 无法打开共享对象文件: 没有那个文件或目录", "soname-mismatch", "2021"),
    ("ImportError: Unable to load the MKL libraries through libmkl_rt.", "library-off-path", "libmkl_rt.so"),
    ("/lib/libgomp.so.1: version GOMP_5.0 not found", "runtime-too-old", "GOMP_5.0"),
    ("Intel MKL DFTI ERROR: Inconsistent configuration parameters", "bad-argument", "FFT"),
    ("RuntimeError: Library libcublas.so.12 is not found or cannot be loaded", "unrelated-error", "cuBLAS"),
    ("CMake Error: they are set to NOTFOUND.\nMKL_CORE_LIBRARY", "package-not-found", "cmake did not find MKL"),
    ("CMake Error at x:1 (message):\n  MKL include directory not found", "package-not-found", "cmake did not find MKL"),
    (f"OSError: libgomp.so.1: {NOT_OPENED}", "library-not-found", "apt-get install -y libgomp1"),
    (f"ImportError: libgfortran.so.4: {NOT_OPENED}", "library-not-found", "libgfortran4"),
    (f'File "{VENV}/sklearn/a.py"\nImportError: libgomp-0123abcd.so.1.0.0: {NOT_OPENED}', "deleted-library", "scikit-learn"),
    (f"ImportError: {CONDA}/lib/libmkl_rt.so.2: file too short", "damaged-library", "--force-reinstall"),
    ("./a: error while loading shared libraries: libmkl_rt.so: wrong ELF class: ELFCLASS32", "wrong-architecture", "32-bit"),
    ("ld: skipping incompatible /srv/ia32/libmkl_rt.so when searching for -lmkl_rt\nld: cannot find -lmkl_rt", "wrong-architecture", "intel64"),
    ("ERROR: ld.so: object 'libmkl_def.so' from LD_PRELOAD cannot be preloaded (cannot open shared object file): ignored.", "preload-ignored", "libmkl_def.so"),
    (f"ImportError: /usr/lib64/libstdc++.so.6: version `CXXABI_1.3.13' not found (required by {SITE}/a/b.so)", "shadowed-library", f"LD_PRELOAD={CONDA}/lib/libstdc++.so.6"),
    (f"ImportError: {CONDA}/bin/../lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by /srv/b.so)", "runtime-too-old", "libstdcxx-ng"),
    ("./a: /usr/lib64/libgomp.so.1: version `GOMP_4.5' not found (required by ./a)", "runtime-too-old", "newer compiler"),
    (f"{CONDA}/lib/libgomp.so.1: version `OACC_2.0' not found (required by {SITE}/a/b.so)", "runtime-too-old", "_openmp_mutex"),
    ("ld: /srv/libx.so: undefined reference to `std::f()@GLIBCXX_3.4.29'", "runtime-too-old", "GCC 11"),
    ("./a: relocation error: ./a: symbol f version GOMP_4.0 not defined in file libgomp.so.1 with link time reference", "runtime-too-old", "GOMP_4.0"),
    ("./a: /lib64/libm.so.6: version `GLIBC_2.29' not found (required by ./a)", "glibc-too-old", "glibc 2.29"),
    (f"ImportError: {VENV}/a/../a.libs/libgomp-0123abcd.so.1: cannot allocate memory in static TLS block", "static-tls", f'LD_PRELOAD="{VENV}/a.libs/libgomp-0123abcd.so.1'),
    ("import skimage\nImportError: dlopen: cannot load any more object with static TLS", "static-tls", "import skimage first"),
    (f"ImportError: {VENV}/a/b.so: cannot enable executable stack as shared object requires: Invalid argument", "executable-stack", "2.41"),
    ("libiomp5.so: cannot enable executable stack as shared object requires: Permission denied", "executable-stack", "SELinux"),
    ("Error relocating /srv/a.so: __printf_chk: symbol not found", "glibc-on-musl", "__printf_chk"),
    ("Error loading shared library libmkl_rt.so.2: No such file or directory (needed by /srv/a)", "glibc-on-musl", "only for glibc"),
    ("Error loading shared library libgomp.so.1: No such file or directory (needed by /srv/a)", "library-not-found", "apk add so:libgomp.so.1"),
    ("OMP: Error #15: Initializing libomp.so, but found libiomp5.so already initialized.", "openmp-duplicate", "libomp.so and libiomp5.so"),
    ("OMP: Error #15: Initializing libiomp5md.dll, but found libiomp5md.dll already initialized.", "openmp-duplicate", "$env:MKL_THREADING_LAYER"),
    ("MKL_THREADING_LAYER=INTEL is incompatible with libgomp-0123abcd.so.1 library.", "threading-layer", "MKL_THREADING_LAYER=GNU"),
    ("BLAS/LAPACK: /usr/lib/x86_64-linux-gnu/libmkl_rt.so", "threading-layer", ".Renviron"),
    ("libgomp.so.1 => /lib/libgomp.so.1 (0x1)\nlibiomp5.so => /srv/libiomp5.so (0x2)", "threading-layer", "may be wrong"),
    ("Intel oneMKL ERROR: Parameter 3 was incorrect on entry to ZHEEV.", "integer-width", "ILP64"),
    ("MATLAB:\nIntel MKL ERROR: Parameter 3 was incorrect on entry to DGEMV .", "integer-width", "captures"),
    ("Intel MKL ERROR: Parameter 4 was incorrect on entry to ZGELSD.", "bad-argument", "NaN"),
    (" ** On entry to DLASCL parameter number  4 had an illegal value", "bad-argument", "NaN"),
    ("Intel MKL ERROR: Parameter 9 was incorrect on entry to cblas_sgemm.", "bad-argument", "is a leading dimension"),
    ("Program received signal SIGILL, Illegal instruction.", "illegal-instruction", "/proc/cpuinfo"),
    ("The TensorFlow library was compiled to use FMA instructions, but these aren't available", "illegal-instruction", "needs FMA"),
    ("model name: QEMU Virtual CPU\nIllegal instruction", "illegal-instruction", "host-passthrough"),
    ("could not create a primitive descriptor for the convolution forward propagation primitive", "primitive-refused", "no convolution"),
    ("could not create a dilated convolution forward descriptor", "primitive-refused", "shapes"),
    ("what():  could not create a primitive", "primitive-refused", "MemoryDenyWriteExecute"),
    ("RuntimeError: could not execute a primitive", "primitive-refused", "another thread"),
    ("Terminating: fork() called from a process already using GNU OpenMP", "fork-after-openmp", "spawn"),
    ("#1 0x7f00 in gomp_team_barrier_wait_end () at bar.c:112", "fork-after-openmp", "OMP_NUM_THREADS=1"),
    ("OMP: Error #13: Assertion failure at z_Linux_util.cpp(2338).", "fork-after-openmp", "KMP_INIT_AT_FORK"),
    ("OMP: Error #13: Assertion failure at kmp_affinity.cpp(4313).", "openmp-start-failed", "KMP_AFFINITY"),
    ("libgomp: Thread creation failed: Resource temporarily unavailable", "openmp-start-failed", "OMP_NUM_THREADS"),
    ("OMP: Error #179: Function Can't open SHM2 failed:", "openmp-start-failed", "/dev/shm"),
    ("41.0%  solve  libmkl_def.so.2  [.] mkl_blas_def_xsgemm", "mkl-on-amd", "AMD"),
    ("CPU: AuthenticAMD (AVX2=true)\n - Use Intel MKL: false", "mkl-on-amd", "by design"),
    ("export MKL_DEBUG_CPU_TYPE=5", "ineffective-variable", "2020.1"),
    ("RuntimeError: fft: ATen not compiled with MKL support", "built-without", "PyTorch"),
    ("ValueError: No SGEMM backend on CPU", "built-without", "WITH_OPENBLAS"),
    ("ModuleNotFoundError: No module named 'mkl'", "mkl-service-missing", "install mkl-service"),
    ("oneDNN custom operations are on. You may see", "only-a-notice", "not an error"),
    ("OMP: Info #276: omp_set_nested routine deprecated", "only-a-notice", "No action"),
    ("ERROR: No matching distribution found for intel-openmp", "wrong-architecture", "only for x86"),
    ("Platform: linux-aarch64\nPackagesNotFoundError: not available:\n\n  - mkl=2023", "wrong-architecture", "aarch64"),
    ("  └─ mkl =2023 *, which does not exist (perhaps a missing channel).", "wrong-architecture", "OpenBLAS"),
    ("ResolvePackageNotFound:\n  - mkl==2019.4=233\n  - zlib==1.2", "pin-unavailable", "--from-history"),
    ("Could not find a version that satisfies the requirement mkl-fft==1.0.6 (from versions: 1.3.6, 1.3.8)", "pin-unavailable", "1.3.8"),
    ("E: Unable to locate package intel-oneapi-mkl-devel", "pin-unavailable", "oneAPI repository"),
    ("/srv/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12", "unrelated-error", "nvJitLink"),
    (f"ImportError: libcudnn.so.8: {NOT_OPENED}", "unrelated-error", "cuDNN"),
    ("/srv/mkl_ops.so: undefined symbol: _ZN2at6native11mkldnn_reluERKNS_6TensorE", "unrelated-error", "PyTorch"),
    ("main.cpp:(.text+0x1): undefined reference to `cv::imread(std::string const&, int)'", "unrelated-error", "OpenCV"),
    (f"ImportError: libGL.so.1: {NOT_OPENED}", "unrelated-error", "libgl1"),
    (f"./a: error while loading shared libraries: libimf.so: {NOT_OPENED}", "unrelated-error", "Intel's compiler"),
    ("/usr/bin/ld: cannot find -lcublas", "unrelated-error", "cuBLAS"),
    ("RuntimeError: CUDA error: an illegal instruction was encountered", "unrelated-error", "GPU"),
    ("OpenBLAS blas_thread_init: pthread_create failed for thread 1 of 2: Operation not permitted", "unrelated-error", "seccomp"),
]  # fmt: skip

NEAR_MISSES = [
    "",
    "ZeroDivisionError: division by zero",
    "Successfully installed mkl-2025.2.0 intel-openmp-2025.2.0",
    "-- Found MKL: /opt/intel/mkl/lib/libmkl_rt.so",
    "libmkl_def.so.2  libmkl_avx2.so.2  libmkl_core.so.2",
    "libiomp5.so => /srv/libiomp5.so (0x1)\nlibgomp.so.1 => /lib/libgomp.so.1 (0x2)",
    "#3 gomp_barrier_wait_end () at bar.c:48\n#4 gomp_thread_start () at team.c:127",
    "  - mkl=2023",
    "MKL_CORE_LIBRARY",
    "test_fft ... skipped: PyTorch is built without MKL support",
    "ERROR: No matching distribution found for mkdocs",
    "repository 'https://example.org/oneapi all InRelease' doesn't support architecture 'i386'",
    "AssertionError: Torch not compiled with CUDA enabled",
    "could not create a directory",
    "ModuleNotFoundError: No module named 'mklfoo'",
    "I got an undefined symbol when I ran it, or an undefined reference to something",
    "fatal error: zlib.h: No such file or directory",
    "Assertion failure at main.cpp(12).",
    "export MKL_THREADING_LAYER=INTEL",
    " - Use Intel MKL: true",
    "readelf: this object uses static TLS",
    "OMP_NUM_THREADS=4 oneDNN v3.5",
    "Parameter 4 was correct on entry to DGEMM",
]


def said(finding):
    fixes = [line for fix in finding.fixes for line in (fix.summary, *fix.commands)]
    return "\n".join([finding.summary, *finding.evidence[1:], *fixes])


def rules(text):
    return [finding.rule for finding in findings_in(text)]


@pytest.mark.parametrize(("text", "rule", "words"), CASES)
def test_the_likeliest_cause_comes_first(text, rule, words):
    findings = findings_in(text)
    assert findings[0].rule == rule
    assert words in said(findings[0])
    assert len(findings) <= 3


@pytest.mark.parametrize("text", NEAR_MISSES)
def test_a_near_miss_is_not_recognised(text):
    assert rules(text) == []


def test_every_command_is_valid_shell():
    findings = [finding for text, _, _ in CASES for finding in findings_in(text)]
    commands = [command for finding in findings for fix in finding.fixes for command in fix.commands]
    tells = [line.split("`")[1] for finding in findings for line in finding.evidence if line.startswith("check: `")]
    assert len(commands) > len(CASES)
    for command in {*commands, *tells}:
        assert subprocess.run(["bash", "-n", "-c", command]).returncode == 0, command


def test_no_fix_gives_the_popular_harmful_advice():
    fixes = [fix for text, _, _ in CASES for finding in findings_in(text) for fix in finding.fixes]
    commands = "\n".join(command for fix in fixes for command in fix.commands)
    for harmful in ("KMP_DUPLICATE_LIB_OK", "MKL_SERVICE_FORCE_INTEL", "ln -s", "--all", "MKL_DEBUG_CPU_TYPE="):
        assert harmful not in commands


@pytest.mark.parametrize(
    ("lines", "alone"),
    [
        (["ld: warning: libmklml_intel.so, needed by /srv/libp.so, not found", "ld: /srv/libp.so: undefined reference to `cblas_sgemm'", "ld: /srv/libp.so: undefined reference to `vsExp'"], 0),
        (["INTEL MKL ERROR: /srv/libmkl_avx2.so: undefined symbol: mkl_serv_getenv.", "Intel MKL FATAL ERROR: Cannot load libmkl_avx2.so or libmkl_def.so."], 0),
        (["Error loading shared library libgomp.so.1: No such file or directory (needed by /srv/a)", "Error relocating /srv/a: GOMP_parallel: symbol not found"], 0),
        (["-- Could NOT find MKL (missing: MKL_LIBRARIES)", "Illegal instruction"], 1),
        (["export MKL_DEBUG_CPU_TYPE=5", f"OSError: libgomp.so.1: {NOT_OPENED}"], 1),
    ],
)  # fmt: skip
def test_consequences_and_asides_fold_into_the_cause(lines, alone):
    assert rules("\n".join(lines)) == rules(lines[alone]) != []


def test_errors_come_before_other_projects_errors_and_notices():
    text = f"oneDNN custom operations are on.\nImportError: libGL.so.1: {NOT_OPENED}\nOMP: Error #15"
    assert rules(text) == ["openmp-duplicate", "unrelated-error", "only-a-notice"]


def test_a_library_that_is_only_tried_is_no_error():
    text = f"W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: {NOT_OPENED}"
    assert [finding.severity for finding in findings_in(text)] == ["info"]
    later = findings_in(f"{text}\nImportError: libcublas.so.12: {NOT_OPENED}")
    assert [finding.severity for finding in later] == ["error", "info"]


@pytest.mark.parametrize(
    ("text", "false_claim"),
    [
        ("a.c:(.text+0x1): undefined reference to `mkl_blas_dgemm'", "lacks -lmkl_rt"),
        ("/srv/libsolver.so: undefined symbol: dsyrk_64_", "only MKL"),
    ],
)
def test_no_cause_claims_what_the_atlas_denies(text, false_claim):
    findings = findings_in(text)
    assert findings
    assert not [finding for finding in findings if false_claim in finding.summary]


@pytest.mark.parametrize(
    "text",
    [
        "--   No package 'blas' found\n-- Found BLAS: /usr/lib/libblas.so\n-- Configuring done",
        "checking for tbb/tbb.h... no\nconfig.status: creating Makefile",
        "Run-time dependency tbb found: NO (tried pkgconfig)\nBuild targets in project: 3",
        "test_errors.py::test_refusal[could not create a primitive] PASSED",
        "update-alternatives: using /usr/lib/libmkl_rt.so to provide libblas.so.3\ndebconf: unable to initialize frontend",
    ],
)
def test_a_log_that_succeeds_has_no_error(text):
    assert "error" not in [finding.severity for finding in findings_in(text)]


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("a.c:1:10: fatal error: mkl.h: No such file\nb.c:1:10: fatal error: dnnl.h: No such file", ["mkl.h", "dnnl.h"]),
        ("g++ a.o -o a\nld: a.o: undefined reference to `cblas_dgemm'\nb.cpp:1:10: fatal error: dnnl.hpp: No such file", ["cblas_dgemm", "dnnl.hpp"]),
        ("python: symbol lookup error: /srv/libmkl_core.so: undefined symbol: omp_get_num_procs", ["omp_get_num_procs"]),
        ('File "/a\ud800/lib/python3.9/site-packages/x/y.py"\nImportError: libdnnl.so.3: cannot open shared object file', ["libdnnl.so.3"]),
    ],
)  # fmt: skip
def test_each_error_of_a_text_is_answered(text, subjects):
    errors = leading(mkldoctor.explain(text).findings)
    assert [name for error in errors for name in error.names[:1]] == subjects


def test_a_private_index_is_suspected_before_the_processor():
    log = "Looking in indexes: https://ci:****@pypi.example.org/simple\nERROR: No matching distribution found for mkl\n"
    assert "pypi.example.org" in mkldoctor.explain(log).findings[0].summary
    with_pypi = log.replace("/simple", "/simple, https://pypi.org/simple")
    assert [finding.rule for finding in mkldoctor.explain(with_pypi).findings] == ["wrong-architecture"]
