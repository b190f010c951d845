"""Errors from the real loader and linkers, explained here and as if on another machine."""

import shutil

import pytest

from mkldoctor.doctor.pasted import findings_in
from mkldoctor.facts.messages import HeaderNotFound, LinkLibrariesNotFound, PackageNotFound, UndeclaredNames
from mkldoctor.formats.pasted import lines_of
from mkldoctor.formats.sieve import Sieve
from mkldoctor.gather.messages.reader import CUES, Reader
from tests.workshop import c_source, words

LINKERS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(f"ld.{name}"), reason=f"needs {name}"))
    for name in ("bfd", "gold", "lld")
]


def output(shop, command):
    done = shop.shell(command)
    assert done.returncode != 0
    return done.stdout + done.stderr


def messages(text):
    reader = Reader()
    for line in lines_of([text], Sieve(CUES)):
        reader.feed(line)
    return reader.messages()


def assert_cured_from_afar(shop, trigger, rule):
    finding = findings_in(output(shop, trigger))[0]
    assert finding.rule == rule
    done = shop.shell(*finding.fixes[0].commands, trigger)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def shadowed(shop):
    good = shop.library("app/lib/libdnnl.so.3", ["dnnl_version", "dnnl_engine_create"])
    shop.library("stray/libdnnl.so.3", ["dnnl_version"])
    shop.variables["LD_LIBRARY_PATH"] = str(shop.folder / "stray")
    return shop.program("app/bin/net", ["dnnl_engine_create"], links=[good], runpath="$ORIGIN/../lib")


def test_the_fix_finds_the_copy_that_has_the_symbol(shop, shadowed):
    assert_cured_from_afar(shop, str(shadowed), "shadowed-library")


def test_the_fix_finds_a_library_that_is_off_the_path(shop):
    library = shop.library("sdk/third party/libmklml_intel.so", ["cblas_sgemm"])
    shop.program("net", ["cblas_sgemm"], links=[library])
    assert_cured_from_afar(shop, "./net", "library-off-path")


def test_a_fix_that_finds_nothing_changes_nothing(shop):
    command = findings_in("libdnnl.so.99: cannot open shared object file")[0].fixes[0].commands[0]
    assert shop.run("bash", "-c", f'{command}; echo "[$LD_LIBRARY_PATH]"').stdout == "[]\n"


def test_the_fix_shows_the_linker_a_library_that_another_needs(shop):
    inner = shop.library("sdk/deps/libdnnl.so.2", ["dnnl_version"])
    outer = shop.library("sdk/lib/libinfer.so", ["infer"], ["dnnl_version"], links=[inner])
    shop.write("main.c", c_source((), ["infer"], "main"))
    trigger = f"gcc main.c {outer} $LDFLAGS"
    assert len(messages(output(shop, trigger))) == 1
    assert_cured_from_afar(shop, trigger, "library-off-path")


def test_the_fix_drops_one_entry_of_ld_preload(shop):
    shop.variables["LD_PRELOAD"] = "libm.so.6 /nowhere/libmkl_core.so"
    command = findings_in(shop.run("true").stderr)[0].fixes[0].commands[0]
    assert shop.shell(command, "echo $LD_PRELOAD").stdout == "libm.so.6\n"


def test_files_on_this_machine_give_the_one_cause(shop, shadowed):
    (finding,) = shop.report("explain", "-", stdin=output(shop, str(shadowed)))["findings"]
    assert finding["rule"] == "shadowed-library"
    assert f"{shop.folder}/stray" in finding["summary"]
    assert finding["fixes"][0]["verified"]
    shop.assert_cures(finding, str(shadowed))


def test_an_error_inside_a_layer_is_judged_in_the_program_that_loads_it(shop):
    layers = [
        shop.library("mkl/libmkl_intel_lp64.so", ["dgemm"]),
        shop.library("mkl/libmkl_intel_thread.so", calls=["omp_get_num_procs"], flags=["-Wl,-z,now"]),
        shop.library("mkl/libmkl_core.so"),
    ]
    shop.program("solve", ["dgemm"], links=layers, rpath=shop.folder / "mkl")
    (finding,) = shop.report("explain", "-", stdin=output(shop, "./solve"))["findings"]
    assert (finding["rule"], finding["summary"].split()[0]) == ("openmp-not-linked", "./solve")


def test_a_traceback_leads_to_its_environment(shop):
    shop.venv()
    library = shop.library("env/lib/libmkl_rt.so.2", ["cblas_sgemm"])
    shop.extension("net._core", ["cblas_sgemm"], links=[library])
    shop.write(shop.site / "net/__init__.py", "from . import _core")
    text = output(shop, "python -c 'import net'")
    del shop.variables["VIRTUAL_ENV"]
    (finding,) = shop.report("explain", "-", stdin=text)["findings"]
    assert finding["rule"] == "library-off-path"
    shop.assert_cures(finding, "python -c 'import net'")


def test_a_file_that_loads_here_keeps_all_candidates(shop, shadowed):
    text = output(shop, str(shadowed))
    del shop.variables["LD_LIBRARY_PATH"]
    findings = shop.report("explain", "-", stdin=text)["findings"]
    assert len(findings) > 1
    assert "does not fail so in this shell" in words(findings[0])


def test_paths_from_the_text_stay_text_in_commands(shop):
    path = "/srv/a b/$HOME&touch${IFS}made/libgomp.so.1"
    text = f"ImportError: {path}: cannot enable executable stack as shared object requires"
    edit = findings_in(text)[0].fixes[0].commands[-1]
    assert path in shop.shell(edit).stderr
    assert not list(shop.folder.iterdir())


@pytest.mark.parametrize("linker", LINKERS)
def test_undefined_references_come_with_their_archive(shop, linker):
    shop.write("layer.c", c_source((), ["mkl_blas_dgemm", "mkl_blas_sgemm", "omp_get_num_procs"], "cblas_dgemm"))
    shop.write("main.c", c_source((), ["cblas_dgemm"], "main"))
    shop.shell("gcc -w -c layer.c", "ar rc libmkl_intel_lp64.a layer.o")
    found = messages(output(shop, f"gcc -w -fuse-ld={linker} main.c libmkl_intel_lp64.a"))
    assert {(one.family, one.symbols, one.referrer) for one in found} == {
        ("mkl", ("mkl_blas_dgemm", "mkl_blas_sgemm"), "libmkl_intel_lp64.a"),
        ("openmp", ("omp_get_num_procs",), "libmkl_intel_lp64.a"),
    }


@pytest.mark.parametrize("linker", LINKERS)
def test_libraries_that_the_linker_misses_are_one_error(shop, linker):
    shop.write("main.c", c_source((), ["cblas_dgemm"], "main"))
    text = output(shop, f"gcc -w -fuse-ld={linker} main.c -lmkl_absent -lmkl_missing")
    assert messages(text) == [LinkLibrariesNotFound(("mkl_absent", "mkl_missing"))]


def test_a_missing_header(shop):
    shop.write("main.c", "#include <mkl_absent.h>")
    text = output(shop, "gcc -fdiagnostics-color=always main.c")
    assert messages(text) == [HeaderNotFound("mkl_absent.h", "main.c")]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_names_of_another_api_generation(shop):
    source = "void f(dnnl::memory m) { m.get_pd(); dnnl::memory::format; dnnl_desc_init(); other(); }"
    shop.write("net.cc", "namespace dnnl { struct memory {}; }\n" + source)
    names = ("dnnl::memory::get_pd", "dnnl::memory::format", "dnnl_desc_init")
    assert messages(output(shop, "g++ -c net.cc")) == [UndeclaredNames(names, "onednn", "net.cc")]


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("required", [True, False])
def test_cmake_finds_no_package(shop, required):
    lines = ["cmake_minimum_required(VERSION 3.10)", "project(p NONE)", f"find_package(MKL {'REQUIRED' * required})"]
    shop.write("CMakeLists.txt", "\n".join(lines))
    done = shop.shell("cmake -DCMAKE_FIND_ROOT_PATH=$PWD -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -B build . 2>&1")
    assert messages(done.stdout) == [PackageNotFound("MKL", "cmake", wants_config=True, is_fatal=required)]


def test_a_logs_own_commands_settle_a_link_error(shop):
    shop.write("gemm.c", "#ifdef USE_MKL\n" + c_source((), ["cblas_gemm_s8u8s32"], "main") + "#endif")
    log = output(shop, "set -x; gcc -DUSE_MKL -c gemm.c -o gemm.o; gcc gemm.o -o gemm")
    assert [one["rule"] for one in shop.report("explain", "-", stdin=log)["findings"]] == ["use-mkl-unlinked"]
