"""`check config.mk`."""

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


def test_alone_it_is_read_as_mxnet_would(sandbox, mkl):
    sandbox.write("config.mk", b"# caf\xe9\r\nUSE_BLAS = openblas\r\nADD_CFLAGS = -DUSE_MKL\r\n")
    assert "USE_BLAS" in text_of(sandbox.finding("use-mkl-unlinked", "check", "config.mk"))
    sandbox.write("config.mk", "USE_BLAS = mkl\nUSE_INTEL_PATH = /nowhere\n")
    assert "USE_INTEL_PATH" in sandbox.finding("wrong-mkl-folder", "check", "config.mk")["summary"]
