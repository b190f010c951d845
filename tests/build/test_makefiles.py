"""`check config.mk`."""

import sys

import pytest

from tests.build.test_trees import KERNEL
from tests.sandbox import text_of

MAKEFILE = """include config.mk
CFLAGS = -O1 $(ADD_CFLAGS)
ifeq ($(USE_BLAS), mkl)
  CFLAGS += -DUSE_MKL -I$(USE_INTEL_PATH)/include
  BLAS = -L$(USE_INTEL_PATH)/lib -Wl,-rpath,$(USE_INTEL_PATH)/lib \\
    -lmkl_rt
endif
app: main.o kernel.o
\t$(CC) $^ -o $@ $(ADD_LDFLAGS) $(BLAS)
"""
BUILD = "rm -f *.o; make && ./app"


def project(sandbox, config):
    sandbox.write("kernel.c", KERNEL)
    sandbox.write("main.c", "int kernel(void); int main(void) { return kernel(); }")
    sandbox.write("Makefile", MAKEFILE)
    sandbox.write("config.mk", config)


@pytest.mark.parametrize("way_out", [0, 1])
def test_the_switch_beside_another_blas(sandbox, mkl, way_out):
    project(sandbox, f"USE_BLAS = none\nADD_CFLAGS = -g \\\n  -DUSE_MKL\nADD_CFLAGS += -I{mkl}/include # headers\n")
    finding = sandbox.finding("use-mkl-unlinked", "check", "config.mk")
    assert "ADD_CFLAGS" in text_of(finding)
    sandbox.assert_cures({"fixes": finding["fixes"][way_out:]}, BUILD)
    assert sandbox.problems("check", "config.mk") == []


def test_an_intel_path_that_is_gone(sandbox, mkl):
    project(sandbox, "TOP := /nowhere\nUSE_BLAS = mkl\nUSE_INTEL_PATH = $(TOP)/intel\n")
    sandbox.assert_cures(sandbox.finding("wrong-mkl-folder", "check", "config.mk"), BUILD)
    assert sandbox.problems("check", "Makefile") == []


@pytest.mark.parametrize(
    "config",
    [
        "USE_BLAS = mkl\nUSE_INTEL_PATH = {mkl}\n",
        "USE_BLAS = none\nUSE_INTEL_PATH = /nowhere\n# ADD_CFLAGS = -DUSE_MKL\n",
        "ifdef NEVER\nADD_CFLAGS = -DUSE_MKL\nelse\nADD_CFLAGS = -DUSE_MKLDNN=1\nendif\n",
        "ADD_CFLAGS = -DUSE_MKL -I{mkl}/include\nADD_LDFLAGS = {mkl}/lib/libmkl_rt.so -Wl,-rpath,{mkl}/lib\n",
    ],
)
def test_what_builds_is_quiet(sandbox, mkl, config):
    project(sandbox, config.format(mkl=mkl))
    assert sandbox.problems("check", "config.mk") == []
    assert sandbox.shell(BUILD).returncode == 0


def test_a_choice_by_uname_is_followed(sandbox, mkl):
    project(sandbox, "ifeq ($(shell uname -s), Darwin)\nADD_CFLAGS =\nelse\nADD_CFLAGS = -DUSE_MKL\nendif\n")
    sandbox.assert_cures(sandbox.finding("use-mkl-unlinked", "check", "config.mk"), BUILD)


def test_shell_is_never_run(sandbox, mkl):
    project(sandbox, "ADD_CFLAGS = -DUSE_MKL\nADD_LDFLAGS = $(shell touch ran)\n")
    report = sandbox.report("check", "config.mk")
    assert (report["findings"], (sandbox.folder / "ran").exists()) == ([], False)
    assert "shell touch ran" in report["unknown"][0]["reason"]


def calling(sandbox, makefile):
    sandbox.write("main.c", "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }\n")
    sandbox.write("Makefile", f"CPPFLAGS = -I$(CONDA_PREFIX)/include\n{makefile}")


WITH_MKL = "-L$(CONDA_PREFIX)/lib -Wl,-rpath,$(CONDA_PREFIX)/lib -lmkl_rt"


@pytest.mark.parametrize(
    "makefile",
    [
        "LDLIBS = -lm\nmain: main.o\n",
        "main:\n",
        "main: main.c\n\t$(CC) $(CPPFLAGS) $(LDFLAGS) $< -o $@\n",
        "main: main.c ; $(CC) $(CPPFLAGS) main.c -o main\n",
        "MATHLIB = -lm\nmain: $(patsubst %.c,%.o,$(wildcard *.c))\n\t@echo linking && $(CC) -o $@ $^ $(MATHLIB)\n",
        f"main: main.o\nother: LDLIBS = {WITH_MKL}\nother: main.o\n\t$(CC) $^ $(LDLIBS)\n",
        f"override LDLIBS = -lm\nLDLIBS += {WITH_MKL}\nmain: main.o\n",
        f"main: main.o\n\t$(CC) $^ -o $@ {WITH_MKL.replace('rt', 'intel_lp64')} -lmkl_core\n",
    ],
)
def test_the_fix_lands_where_the_link_reads_it(sandbox, mkl, makefile):
    calling(sandbox, makefile)
    (finding,) = sandbox.problems("check", "Makefile")
    sandbox.assert_cures(finding, "make -B && ./main")
    assert sandbox.problems("check", "Makefile") == []


@pytest.mark.parametrize(
    "makefile",
    [
        f"main: LDLIBS += {WITH_MKL}\nmain: main.o\n",
        f"define LDLIBS\n{WITH_MKL}\nendef\nmain: main.o\n",
        f"BLAS = mkl\nLIBS_$(BLAS) = {WITH_MKL}\nLDLIBS = $(LIBS_mkl)\nmain: main.o\n",
        "main: main.o\n\t$(CC) $^ -o $@ -L$$CONDA_PREFIX/lib -Wl,-rpath,$${CONDA_PREFIX}/lib -lmkl_rt\n",
        f"main: main.o\n\t$(CC) $^ -o $@ {WITH_MKL}\nwithout: main.o\n\t$(CC) $^ -o $@\n",
        f"CFLAGS = -DN=$(shell id -u)\nifeq ($(shell id -u),0)\nCFLAGS += -g\nendif\nLDLIBS = {WITH_MKL}\nmain:\n",
    ],
)
def test_makes_own_ways_to_link_mkl_are_an_all_clear(sandbox, mkl, makefile):
    calling(sandbox, makefile)
    report = sandbox.report("check", "Makefile")
    assert (report["findings"], report["unknown"]) == ([], [])
    assert sandbox.shell("make && ./main").returncode == 0


@pytest.mark.parametrize(
    "makefile",
    [
        "LDLIBS = $(shell cat libraries)\nmain: main.o\n",
        "main: main.o\n\t$(CC) $^ -o $@ `cat libraries`\n",
        f"ifeq ($(shell hostname),cluster)\nLDLIBS = {WITH_MKL}\nendif\nmain: main.o\n",
        "include $(shell hostname).mk\nmain: main.o\n",
        "-include flags.mk\nmain: main.o\nflags.mk: ; ./configure\n",
        "all:\n\t$(MAKE) -C src\n",
        "main: main.o\n\t./wrapper $^ -o $@ -lm\n",
        "ifndef SITE\n$(error set SITE)\nendif\nmain: main.o\n",
    ],
)
def test_what_only_make_can_tell_is_no_error_and_no_all_clear(sandbox, mkl, makefile):
    calling(sandbox, makefile)
    done = sandbox.doctor("check", "Makefile")
    assert (done.returncode, "No problems found" in done.stdout) == (3, False), done.stdout


def test_the_output_of_make_tells_the_rest(sandbox, mkl):
    calling(sandbox, "LDLIBS = $(shell cat libraries)\nmain: main.o\n")
    check = f"make -Bnw | {sys.executable} -m mkldoctor check -"
    sandbox.write("libraries", "-lm")
    broken = sandbox.shell(check)
    assert (broken.returncode, "library-not-linked" in broken.stdout, "cc main.o" in broken.stdout) == (1, True, False)
    sandbox.write("libraries", f"-L{mkl}/lib -Wl,-rpath,{mkl}/lib -lmkl_rt")
    assert sandbox.shell(check).returncode == 0
    sandbox.write("libraries", "-lm")
    sandbox.shell("make -Bnw > lines.txt")
    assert sandbox.finding("library-not-linked", "check", "lines.txt")
    assert sandbox.doctor("check", "-", stdin=b"make: Nothing to be done for 'all'.").returncode == 3


@pytest.mark.parametrize(("otherwise", "severity"), [("-lm", "error"), ("-Lopenblas/lib -lopenblas", "warning")])
def test_a_blank_before_a_comment(sandbox, mkl, otherwise, severity):
    sandbox.library("openblas/lib/libopenblas.so", ["cblas_dgemm"])
    choice = f"ifeq ($(BLAS),mkl)\nLDLIBS = {WITH_MKL}\nelse\nLDLIBS = {otherwise}\nendif"
    calling(sandbox, f"BLAS = mkl # or openblas\n{choice}\nmain: main.o\n")
    finding = sandbox.finding("trailing-blank", "check", "Makefile")
    assert finding["severity"] == severity
    sandbox.assert_cures(finding, "make -B && ./main")
    assert sandbox.problems("check", "Makefile") == []


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("#include <stdio.h>\n#if (WITH_MKL == 1) && defined(_OPENMP)\nCALL\n#endif", "healthy"),
        ('#include "switches.h"\n#if LEVEL > 1\nCALL\n#endif', "error"),
        ('#include "switches.h"\n#if LEVEL > 2\nCALL\n#endif', "healthy"),
        ("#include <png.h>\n#ifdef PNG_FAST\nCALL\n#endif", "unknown"),
        ("#include <stdio.h>\n#if !defined(FAST)\n#define FAST\n#endif\n#ifdef FAST\nCALL\n#endif", "error"),
        ('#include <stdio.h>\n#include "version.h"\n#if VERSION > 1\nCALL\n#endif', "error"),
        ("#define GEMM cblas_dgemm\nint f(void) { return GEMM(); }", "error"),
        ("int cblas_dgemm(void);", "healthy"),
        ("static int cblas_dgemm(void) { return 0; }\nCALL", "healthy"),
        ("void dgemm_(void);\nvoid f(void) { dgemm_(); }", "error"),
    ],
)
def test_a_call_counts_only_if_it_is_compiled(sandbox, mkl, source, verdict):
    calling(sandbox, "main: main.o\n")
    sandbox.write("version.h", "#if 0\n! words\n#endif\n#ifndef _V_H\n#define _V_H\n#define VERSION 2\n#endif\n")
    sandbox.write("switches.h", "#pragma once\n#define LEVEL (1 + 1)\n")
    sandbox.write("main.c", source.replace("CALL", "int f(void) { return cblas_dgemm(); }") + "\nint main(void) {}\n")
    report = sandbox.report("check", "Makefile")
    assert ("error" if report["findings"] else "unknown" if report["unknown"] else "healthy") == verdict
    assert verdict == "unknown" or (sandbox.shell("make").returncode != 0) == (verdict == "error")


def test_fortran_calls_count_unless_the_project_has_the_routine(sandbox, mkl):
    sandbox.write("main.f90", "program p\n  call dgemm()\nend program\n")
    sandbox.write("own.f90", "subroutine dgemm()\nend subroutine\n")
    sandbox.write("Makefile", "main: main.f90\n\tgfortran $^ -o $@\n")
    assert "dgemm_" in text_of(sandbox.finding("library-not-linked", "check", "Makefile"))
    sandbox.write("Makefile", "main: main.f90 own.f90\n\tgfortran $^ -o $@\n")
    assert sandbox.problems("check", "Makefile") == []


def test_alone_it_is_read_as_mxnet_would(sandbox, mkl):
    sandbox.write("config.mk", b"# caf\xe9\r\nUSE_BLAS = openblas\r\nADD_CFLAGS = -DUSE_MKL\r\n")
    assert "USE_BLAS" in text_of(sandbox.finding("use-mkl-unlinked", "check", "config.mk"))
    sandbox.write("config.mk", "USE_BLAS = mkl\nUSE_INTEL_PATH = /nowhere\n")
    assert "USE_INTEL_PATH" in sandbox.finding("wrong-mkl-folder", "check", "config.mk")["summary"]
