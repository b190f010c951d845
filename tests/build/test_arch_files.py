"""`check make.inc`: files of settings, with the makes that start one another to use them, and alone."""

import pytest

from tests.build.test_makefiles import WITH_MKL
from tests.sandbox import text_of

FOLDERS = "-L$(CONDA_PREFIX)/lib -Wl,-rpath,$(CONDA_PREFIX)/lib"
TWO_LAYERS = f"{FOLDERS} -lmkl_intel_lp64 -lmkl_core"
LINK = "main: main.o\n\t$(CC) $^ -o $@ $(LIBS)\n"


def project(sandbox, settings, top, inner="", name="make.inc"):
    sandbox.write("src/main.c", "int cblas_dgemm(void);\nint main(void) { return cblas_dgemm(); }\n")
    sandbox.write(name, settings)
    sandbox.write("Makefile", top)
    sandbox.write("src/Makefile", inner + LINK)


@pytest.mark.parametrize(
    ("top", "inner"),
    [
        ("all:\n\t$(MAKE) -j 2 --no-print-directory -C src\n", "include ../make.inc\n"),
        ("all:\n\t(cd src && $(MAKE) main)\n", "TOP = ..\ninclude $(TOP)/make.inc\n"),
        ("include make.inc\nexport LIBS\nall: ; $(MAKE) -C src\n", ""),
        ("export\ninclude make.inc\nall: ; $(MAKE) -C src\n", ""),
        ("include make.inc\nall: ; $(MAKE) -C src LIBS='$(LIBS)'\n", "LIBS = -lm\n"),
        ("include make.inc\nall: ; LIBS='$(LIBS)' $(MAKE) -Csrc -f Makefile\n", "LIBS ?= -lm\n"),
    ],
)
def test_a_second_make_is_followed(sandbox, mkl, top, inner):
    project(sandbox, f"LIBS = {TWO_LAYERS}\n", top, inner)
    sandbox.assert_cures(sandbox.finding("mkl-layer-not-linked", "check", "make.inc"), "make && src/main")
    report = sandbox.report("check", "Makefile")
    assert (report["findings"], report["unknown"]) == ([], [])


def test_the_makefile_above_an_arch_folder(sandbox, mkl):
    top = f"ARCH = linux\nVPATH = src\ninclude arch/$(ARCH).psmp\n{LINK}"
    project(sandbox, "LIBS = -lm\n", top, name="arch/linux.psmp")
    sandbox.assert_cures(sandbox.finding("library-not-linked", "check", "arch/linux.psmp"), "make && ./main")


@pytest.mark.parametrize(
    "recipe", ["for folder in src; do $(MAKE) -C $$folder; done", "$(MAKE) -e -C src", "$(MAKE) LEVEL=$(LEVEL)x"]
)
def test_a_make_that_is_not_followed_is_no_all_clear(sandbox, mkl, recipe):
    project(sandbox, "", f"all: ; {recipe}\n")
    report = sandbox.report("check", "Makefile")
    assert (report["findings"], report["exit"]) == ([], 3)
    assert "starts make again" in report["unknown"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "settings", "rule"),
    [
        ("make.inc", f"CC = gcc\nLIBS = $(BLAS_LIBS) -lm\nBLAS_LIBS = {TWO_LAYERS}\n", "mkl-layer-not-linked"),
        (
            "Make.Linux",
            f"LINKER = gcc\nLAlib = {WITH_MKL.replace('CONDA_PREFIX', 'MKLROOT')}\nLIBS = $(LAlib)\n",
            "wrong-mkl-folder",
        ),
        (
            "makefile.include",
            "FCL = gcc\nFCL += -qmkl\nLLIBS = -lm\nCC = $(FCL)\nLIBS = $(LLIBS)\n",
            "intel-compiler-option",
        ),
        (
            "arch.make",
            f"CC = gcc -fopenmp\nLIBS = {FOLDERS} -lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core\n",
            "threading-layer-unpaired",
        ),
    ],
)
def test_alone_its_variables_make_one_line(sandbox, mkl, name, settings, rule):
    project(sandbox, settings, "", f"include ../{name}\n", name)
    finding = sandbox.finding(rule, "check", name)
    sandbox.assert_cures(finding, "make -C src && src/main")
    sandbox.variables["MKLROOT"] = str(mkl)  # as one of the fixes has exported it
    report = sandbox.report("check", name)
    assert report["findings"] == [], text_of(finding)
    assert "one link line" in report["unknown"][0]["reason"]


@pytest.mark.parametrize(
    "settings", ["LIBS = -L$(MKL_HOME)/lib -lmkl_rt\n", f"SPARE = {TWO_LAYERS}\nLIBS = {WITH_MKL}\n", "OPTIONS = -O2\n"]
)
def test_alone_it_is_not_blamed_for_what_the_makefile_decides(sandbox, mkl, settings):
    sandbox.write("make.inc", settings)
    report = sandbox.report("check", "make.inc")
    assert report["findings"] == []
    assert report["unknown"]
