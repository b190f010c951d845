"""Errors from the real loader and linkers, explained here and as if on another machine."""

import shutil

import pytest

from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import lines_of
from mkldoctor.logs.check import findings_in
from mkldoctor.logs.messages.compiler import HeaderNotFound, UndeclaredNames
from mkldoctor.logs.messages.configure import PackageNotFound
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound
from mkldoctor.logs.reader import LogReader
from tests.sandbox import c_source, text_of

LINKERS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(f"ld.{name}"), reason=f"needs {name}"))
    for name in ("bfd", "gold", "lld")
]


def output(sandbox, command):
    done = sandbox.shell(command)
    assert done.returncode != 0
    return done.stdout + done.stderr


def messages(text):
    reader = LogReader(with_catalogue=False)
    for line in lines_of([text], LogSkimmer(LogReader().index)):
        reader.feed(line)
    return reader.messages()


def assert_cured_from_afar(sandbox, trigger, rule):
    finding = findings_in(output(sandbox, trigger))[0]
    assert finding.rule == rule
    done = sandbox.shell(*finding.fixes[0].commands, trigger)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def shadowed(sandbox):
    good = sandbox.library("app/lib/libdnnl.so.3", ["dnnl_version", "dnnl_engine_create"])
    sandbox.library("stray/libdnnl.so.3", ["dnnl_version"])
    sandbox.variables["LD_LIBRARY_PATH"] = str(sandbox.folder / "stray")
    return sandbox.program("app/bin/net", ["dnnl_engine_create"], links=[good], runpath="$ORIGIN/../lib")


def test_the_fix_finds_the_copy_that_has_the_symbol(sandbox, shadowed):
    assert_cured_from_afar(sandbox, str(shadowed), "shadowed-library")


def test_the_fix_finds_a_library_that_is_off_the_path(sandbox):
    library = sandbox.library("sdk/third party/libmklml_intel.so", ["cblas_sgemm"])
    sandbox.program("net", ["cblas_sgemm"], links=[library])
    assert_cured_from_afar(sandbox, "./net", "library-off-path")


def test_a_fix_that_finds_nothing_changes_nothing(sandbox):
    command = findings_in("libdnnl.so.99: cannot open shared object file")[0].fixes[0].commands[0]
    assert sandbox.run("bash", "-c", f'{command}; echo "[$LD_LIBRARY_PATH]"').stdout == "[]\n"


def test_the_fix_shows_the_linker_a_library_that_another_needs(sandbox):
    inner = sandbox.library("sdk/deps/libdnnl.so.2", ["dnnl_version"])
    outer = sandbox.library("sdk/lib/libinfer.so", ["infer"], ["dnnl_version"], links=[inner])
    sandbox.write("main.c", c_source((), ["infer"], "main"))
    trigger = f"gcc main.c {outer} $LDFLAGS"
    assert len(messages(output(sandbox, trigger))) == 1
    assert_cured_from_afar(sandbox, trigger, "library-off-path")


def test_the_fix_drops_one_entry_of_ld_preload(sandbox):
    sandbox.variables["LD_PRELOAD"] = "libm.so.6 /nowhere/libmkl_core.so"
    command = findings_in(sandbox.run("true").stderr)[0].fixes[0].commands[0]
    assert sandbox.shell(command, "echo $LD_PRELOAD").stdout == "libm.so.6\n"


def test_files_on_this_machine_give_the_one_cause(sandbox, shadowed):
    (finding,) = sandbox.report("explain", "-", stdin=output(sandbox, str(shadowed)))["findings"]
    assert finding["rule"] == "shadowed-library"
    assert f"{sandbox.folder}/stray" in finding["summary"]
    assert finding["fixes"][0]["verified"]
    sandbox.assert_cures(finding, str(shadowed))


def test_an_error_inside_a_layer_is_judged_in_the_program_that_loads_it(sandbox):
    layers = [
        sandbox.library("mkl/libmkl_intel_lp64.so", ["dgemm"]),
        sandbox.library("mkl/libmkl_intel_thread.so", calls=["omp_get_num_procs"], flags=["-Wl,-z,now"]),
        sandbox.library("mkl/libmkl_core.so"),
    ]
    sandbox.program("solve", ["dgemm"], links=layers, rpath=sandbox.folder / "mkl")
    (finding,) = sandbox.report("explain", "-", stdin=output(sandbox, "./solve"))["findings"]
    assert (finding["rule"], finding["summary"].split()[0]) == ("openmp-not-linked", "./solve")


def test_a_traceback_leads_to_its_environment(sandbox):
    sandbox.venv()
    library = sandbox.library("env/lib/libmkl_rt.so.2", ["cblas_sgemm"])
    sandbox.extension("net._core", ["cblas_sgemm"], links=[library])
    sandbox.write(sandbox.site / "net/__init__.py", "from . import _core")
    text = output(sandbox, "python -c 'import net'")
    del sandbox.variables["VIRTUAL_ENV"]
    (finding,) = sandbox.report("explain", "-", stdin=text)["findings"]
    assert finding["rule"] == "library-off-path"
    sandbox.assert_cures(finding, "python -c 'import net'")


def test_a_file_that_loads_here_keeps_all_candidates(sandbox, shadowed):
    text = output(sandbox, str(shadowed))
    del sandbox.variables["LD_LIBRARY_PATH"]
    findings = sandbox.report("explain", "-", stdin=text)["findings"]
    assert len(findings) > 1
    assert "does not fail so in this shell" in text_of(findings[0])


def test_paths_from_the_text_stay_text_in_commands(sandbox):
    path = "/srv/a b/$HOME&touch${IFS}made/libgomp.so.1"
    text = f"ImportError: {path}: cannot enable executable stack as shared object requires"
    edit = findings_in(text)[0].fixes[0].commands[-1]
    assert path in sandbox.shell(edit).stderr
    assert not list(sandbox.folder.iterdir())


@pytest.mark.parametrize("linker", LINKERS)
def test_undefined_references_come_with_their_archive(sandbox, linker):
    sandbox.write("layer.c", c_source((), ["mkl_blas_dgemm", "mkl_blas_sgemm", "omp_get_num_procs"], "cblas_dgemm"))
    sandbox.write("main.c", c_source((), ["cblas_dgemm"], "main"))
    sandbox.shell("gcc -w -c layer.c", "ar rc libmkl_intel_lp64.a layer.o")
    found = messages(output(sandbox, f"gcc -w -fuse-ld={linker} main.c libmkl_intel_lp64.a"))
    assert {(finding.family, finding.symbols, finding.referrer) for finding in found} == {
        ("mkl", ("mkl_blas_dgemm", "mkl_blas_sgemm"), "libmkl_intel_lp64.a"),
        ("openmp", ("omp_get_num_procs",), "libmkl_intel_lp64.a"),
    }


@pytest.mark.parametrize("linker", LINKERS)
def test_libraries_that_the_linker_misses_are_one_error(sandbox, linker):
    sandbox.write("main.c", c_source((), ["cblas_dgemm"], "main"))
    text = output(sandbox, f"gcc -w -fuse-ld={linker} main.c -lmkl_absent -lmkl_missing")
    assert messages(text) == [LinkLibrariesNotFound(("mkl_absent", "mkl_missing"))]


def test_a_missing_header(sandbox):
    sandbox.write("main.c", "#include <mkl_absent.h>")
    text = output(sandbox, "gcc -fdiagnostics-color=always main.c")
    assert messages(text) == [HeaderNotFound("mkl_absent.h", "main.c")]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_names_of_another_api_generation(sandbox):
    source = "void f(dnnl::memory m) { m.get_pd(); dnnl::memory::format; dnnl_desc_init(); other(); }"
    sandbox.write("net.cc", "namespace dnnl { struct memory {}; }\n" + source)
    names = ("dnnl::memory::get_pd", "dnnl::memory::format", "dnnl_desc_init")
    assert messages(output(sandbox, "g++ -c net.cc")) == [UndeclaredNames(names, "onednn", "net.cc")]


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("required", [True, False])
def test_cmake_finds_no_package(sandbox, required):
    lines = ["cmake_minimum_required(VERSION 3.10)", "project(p NONE)", f"find_package(MKL {'REQUIRED' * required})"]
    sandbox.write("CMakeLists.txt", "\n".join(lines))
    done = sandbox.shell("cmake -DCMAKE_FIND_ROOT_PATH=$PWD -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -B build . 2>&1")
    assert messages(done.stdout) == [PackageNotFound("MKL", "cmake", wants_config=True, is_fatal=required)]


def test_a_logs_own_commands_settle_a_link_error(sandbox):
    sandbox.write("gemm.c", "#ifdef USE_MKL\n" + c_source((), ["cblas_gemm_s8u8s32"], "main") + "#endif")
    log = output(sandbox, "set -x; gcc -DUSE_MKL -c gemm.c -o gemm.o; gcc gemm.o -o gemm")
    assert [finding["rule"] for finding in sandbox.report("explain", "-", stdin=log)["findings"]] == [
        "use-mkl-unlinked"
    ]
