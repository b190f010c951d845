"""What a Makefile's link will meet, said before make has run."""

import shutil

import pytest

from mkldoctor.build.model import Build
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from tests.build.test_makefiles import WITH_MKL, calling
from tests.build.test_trees import ALWAYS, STATIC, configure, cure
from tests.sandbox import text_of

ENGINE = "#include <dnnl.h>\nint main(void) { return dnnl_engine_create(); }\n"
BUILD = "make -B && ./main"


@pytest.fixture
def onednn(sandbox, mkl, miniatures):
    shutil.copytree(miniatures / "dnnl3", mkl, dirs_exist_ok=True)
    sandbox.write("main.c", ENGINE)
    return f"-I{mkl}/include -L{mkl}/lib -Wl,-rpath,{mkl}/lib"


def test_a_program_that_will_not_find_its_library_is_a_warning(sandbox, mkl):
    calling(sandbox, "LDLIBS = -L$(CONDA_PREFIX)/lib -lmkl_rt\nmain: main.o\n")
    finding = sandbox.finding("run-path-missing", "check", "Makefile")
    assert finding["severity"] == "warning"
    sandbox.assert_cures(finding, BUILD)
    assert sandbox.problems("check", "Makefile") == []


def test_the_library_path_of_the_shell_is_as_good_as_a_run_path(sandbox, mkl):
    calling(sandbox, "LDLIBS = -L$(CONDA_PREFIX)/lib -lmkl_rt\nmain: main.o\n")
    sandbox.variables["LD_LIBRARY_PATH"] = f"{mkl}/lib"
    assert sandbox.problems("check", "Makefile") == []
    assert sandbox.shell(BUILD).returncode == 0


def test_a_variable_that_holds_a_folder_gets_no_flags(sandbox, mkl):
    recipe = "$(CC) $^ -o $@ -L$(MKLLIB) -Wl,-rpath,$(MKLLIB)"
    calling(sandbox, f"MKLLIB = $(CONDA_PREFIX)/lib\nmain: main.o\n\t{recipe}\n")
    sandbox.assert_cures(sandbox.finding("library-not-linked", "check", "Makefile"), BUILD)
    assert "MKLLIB = $(CONDA_PREFIX)/lib\n" in (sandbox.folder / "Makefile").read_text()


def test_the_old_name_of_onednn(sandbox, onednn):
    sandbox.write("Makefile", f"main: main.c\n\t$(CC) $< -o $@ {onednn} -lmkldnn\n")
    finding = sandbox.finding("no-such-library", "check", "Makefile")
    assert "libdnnl" in finding["summary"]
    sandbox.assert_cures(finding, BUILD)


@pytest.mark.parametrize("libraries", ["-ldnnl", ""])
def test_a_library_of_a_newer_gcc_gets_its_own_cxx_runtime(sandbox, mkl, onednn, libraries):
    versions = sandbox.write("versions", "GLIBCXX_3.4.99 { global: newer; };")
    runtime = sandbox.library(mkl / "lib/libstdc++.so.6", ["newer"], flags=[f"-Wl,--version-script={versions}"])
    sandbox.library(mkl / "lib/libdnnl.so", ["dnnl_engine_create"], ["newer"], links=[runtime], runpath="$ORIGIN")
    sandbox.write("Makefile", f"main: main.c\n\tg++ $< -o $@ {onednn} {libraries}\n")
    finding = sandbox.finding("cxx-runtime-too-old" if libraries else "library-not-linked", "check", "Makefile")
    assert str(runtime) in text_of(finding["fixes"][0]).replace("$(CONDA_PREFIX)", str(mkl))
    sandbox.assert_cures(finding, BUILD)
    assert sandbox.problems("check", "Makefile") == []


@pytest.mark.parametrize("code", ["dnnl::engine cpu(dnnl::engine::kind::cpu, 0);", "engine{engine::kind::cpu, 0};"])
def test_an_engine_of_the_cxx_interface_needs_onednn(sandbox, mkl, onednn, code):
    engine = "struct engine { enum kind { cpu }; engine(kind, int) { dnnl_engine_create(); } };"
    sandbox.write(mkl / "include/dnnl.hpp", f"#include <dnnl.h>\nnamespace dnnl {{ {engine} }}\n")
    sandbox.write("main.cpp", f"#include <dnnl.hpp>\nusing namespace dnnl;\nint main() {{ {code} }}\n")
    sandbox.write("Makefile", f"main: main.cpp\n\t$(CXX) $< -o $@ {onednn}\n")
    sandbox.assert_cures(sandbox.finding("library-not-linked", "check", "Makefile"), BUILD)


REGION = "int main(void) {\n#pragma omp parallel\n{ volatile int busy = 1; }\nreturn 0; }\n"
PROTOTYPE = "int cblas_dgemm(int *);\nint main() { return cblas_dgemm(0); }\n"


def test_openmp_that_only_the_compiler_is_given(sandbox):
    sandbox.write("main.c", REGION)
    sandbox.write("Makefile", "CFLAGS = -fopenmp\nmain: main.o\n")
    sandbox.assert_cures(sandbox.finding("openmp-flag-missing", "check", "Makefile"), BUILD)
    assert sandbox.problems("check", "Makefile") == []


@pytest.mark.parametrize(
    ("flag", "source"), [("-O1", REGION), ("-fopenmp-simd", REGION), ("-fopenmp", f"#if 0\n{REGION}#endif\nint main;")]
)
def test_a_region_that_is_not_compiled_needs_no_runtime(sandbox, flag, source):
    sandbox.write("main.c", source)
    sandbox.write("Makefile", f"CFLAGS = {flag}\nmain: main.o\n")
    assert sandbox.problems("check", "Makefile") == []
    assert sandbox.shell("make").returncode == 0


@pytest.mark.parametrize(
    ("before", "rules"), [("", ["c-linkage-lost"]), ('extern "C" ', []), ('#include "c.h"\nEXTERN ', [])]
)
def test_a_prototype_of_ones_own_in_cxx(sandbox, mkl, before, rules):
    sandbox.write("c.h", '#define EXTERN extern "C"\n')
    sandbox.write("main.cpp", before + PROTOTYPE)
    sandbox.write("Makefile", f"LDLIBS = {WITH_MKL}\nmain: main.o\n")
    assert [finding["rule"] for finding in sandbox.problems("check", "Makefile")] == rules
    assert bool(sandbox.shell(BUILD).returncode) == bool(rules)


@pytest.mark.parametrize("build", [False, True])
def test_a_mangled_name_in_a_tree(sandbox, mkl, build):
    sandbox.write("main.cpp", PROTOTYPE)
    project = f"enable_language(CXX)\nadd_executable(app main.cpp)\ntarget_link_libraries(app {mkl}/lib/libmkl_rt.so)"
    configure(sandbox, project, build=build)
    assert "cblas_dgemm" in sandbox.finding("c-linkage-lost", "check", "out")["summary"]


def test_openmp_that_only_a_trees_compiler_is_given(sandbox):
    sandbox.write("region.c", REGION)
    configure(sandbox, "add_executable(app region.c)\ntarget_compile_options(app PRIVATE -fopenmp)", build=False)
    cure(sandbox, "openmp-flag-missing")


def test_a_trees_program_gets_its_run_path_from_an_option(sandbox, mkl):
    options = [f"-DCMAKE_C_FLAGS=-I{mkl}/include", f"-DCMAKE_EXE_LINKER_FLAGS=-L{mkl}/lib"]
    configure(sandbox, f"{STATIC}target_link_libraries(app mkl_rt)", *options, kernel=ALWAYS)
    finding = sandbox.finding("run-path-missing", "check", "out")
    sandbox.assert_cures(finding, "cmake --build out --clean-first && out/app")


def test_a_shared_library_may_leave_its_run_path_to_the_program(sandbox, mkl):
    calling(sandbox, "libk.so: main.c\n\t$(CC) $(CPPFLAGS) -shared -fPIC $< -o $@ -L$(CONDA_PREFIX)/lib -lmkl_rt\n")
    assert sandbox.problems("check", "Makefile") == []


def test_a_printed_include_folder_that_a_program_decides_is_unknown(sandbox):
    sandbox.write("main.c", "#include <mkl.h>\n")
    report = sandbox.report("check", "-", stdin="gcc -I`./mklroot`/include -c main.c\ngcc main.o -o main\n")
    assert (report["findings"], "mkl.h" in text_of(report["unknown"])) == ([], True)


def test_a_compiler_behind_ccache_searches_its_own_prefix(sandbox, mkl):
    calling(sandbox, f"CPPFLAGS =\nCC = ccache {mkl}/bin/gcc\nLDLIBS = -lmkl_rt\nmain: main.o\n")
    assert sandbox.problems("check", "Makefile") == []


def test_a_region_in_fixed_form_fortran(sandbox):
    sandbox.write("main.f", "C$OMP PARALLEL\nC$OMP END PARALLEL\n      END\n")
    sandbox.write("Makefile", "main: main.o\n\tgfortran $< -o $@\nmain.o: main.f\n\tgfortran -fopenmp -c $<\n")
    sandbox.finding("openmp-flag-missing", "check", "Makefile")


@pytest.mark.parametrize(("bits", "rules"), [(32, []), (64, ["ilp64-mismatch"])])
def test_intels_option_for_the_width_has_a_value(sandbox, mkl, bits, rules):
    sandbox.write("main.f90", "integer :: n\nreal :: a(1)\ncall sgemm('n','n',n,n,n,1.,a,n,a,n,0.,a,n)\nend\n")
    layers = WITH_MKL.replace("-lmkl_rt", "-lmkl_intel_lp64 -lmkl_sequential -lmkl_core")
    sandbox.write("Makefile", f"main: main.f90\n\tifx -integer-size {bits} $< -o $@ {layers}\n")
    assert [finding["rule"] for finding in sandbox.problems("check", "Makefile")] == rules


def test_intels_option_for_the_width_is_removed_with_its_value(sandbox, mkl):
    sandbox.write("main.f90", "integer :: n\nreal :: a(1)\ncall sgemm('n','n',n,n,n,1.,a,n,a,n,0.,a,n)\nend\n")
    layers = WITH_MKL.replace("-lmkl_rt", "-lmkl_intel_lp64 -lmkl_sequential -lmkl_core")
    recipe = f"main: main.f90\n\tifx $(FFLAGS) $< -o $@ {layers}\n"
    makefile = sandbox.write("Makefile", f"FFLAGS = -O2 -integer-size  64 -g\n{recipe}")
    fixes = sandbox.finding("ilp64-mismatch", "check", "Makefile")["fixes"]
    sandbox.shell(*next(fix for fix in fixes if fix["summary"] == "compile for 32-bit integers")["commands"])
    assert makefile.read_text() == f"FFLAGS = -O2 -g\n{recipe}"

    on_a_line = Build(command=("ifx", "-integer-size", "64", "-j", "64", "main.f90"))
    (relink,) = change(on_a_line, "narrow them", BuildEdit(swaps={"-integer-size 64": ()})).actions
    assert relink.commands() == ["ifx -j 64 main.f90"]
