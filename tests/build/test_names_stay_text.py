"""A folder's name never becomes code of sed, make or CMake."""

import shutil

import pytest

from tests.build.test_trees import ALWAYS, STATIC, configure

NAMES = ["$(shell touch owned)", "$(touch owned)", "a\ne touch owned #", "c#1", "a;touch owned;", "two words"]


def move_mkl(sandbox, miniatures, name):
    sandbox.venv()
    sandbox.variables["MKLROOT"] = str(shutil.copytree(miniatures / "mkl", sandbox.folder / name, symlinks=True))


@pytest.mark.parametrize("name", NAMES)
def test_in_a_makefile(sandbox, miniatures, name):
    move_mkl(sandbox, miniatures, name)
    sandbox.write("app.c", "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }")
    makefile = sandbox.write(
        "Makefile", "MKL_DIR = /old/mkl\napp: app.c\n\tgcc -I$(MKL_DIR)/include app.c -L$(MKL_DIR)/lib -lmkl_rt\n"
    )
    before = makefile.read_text()
    fix = sandbox.finding("wrong-mkl-folder", "check", "Makefile")["fixes"][0]
    sandbox.shell(*fix["commands"], "make")
    assert "in MKL_DIR in " in fix["summary"]
    assert makefile.read_text() == before
    assert not list(sandbox.folder.rglob("owned"))


@pytest.mark.parametrize("name", NAMES[1:])
def test_in_a_cmake_cache(sandbox, miniatures, name):
    move_mkl(sandbox, miniatures, name)
    configure(
        sandbox, STATIC, "-DCMAKE_C_FLAGS=-I/old/mkl/include", kernel=ALWAYS, generator="Unix Makefiles", build=False
    )
    fix = sandbox.finding("wrong-mkl-folder", "check", "out")["fixes"][0]
    sandbox.shell(*fix["commands"], "cmake --build out")
    assert "in CMAKE_C_FLAGS in " in fix["summary"]
    assert not list(sandbox.folder.rglob("owned"))
