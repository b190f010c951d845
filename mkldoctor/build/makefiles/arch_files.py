"""A link line for a file that only names compilers and libraries, where no Makefile shows what is done with them."""

from __future__ import annotations

import posixpath
import re

from mkldoctor.build.makefiles.runs import MAKEFILE_NAMES, MakeRuns
from mkldoctor.formats.flags import driver_of
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.unknown_text import result_of

# The names in the make.inc of LAPACK and Quantum ESPRESSO, and in the arch files of VASP, HPL, SIESTA and CP2K.
_LINKERS = ("FCL", "LD", "LINKER", "LOADER", "MPIF90", "FC", "F90", "F77", "CXX", "CC")
_COMPILE_FLAGS = ("FFLAGS", "FCFLAGS", "F90FLAGS", "CFLAGS", "CXXFLAGS", "CCFLAGS", "INCS", "IFLAGS")
_LINK_FLAGS = ("LDFLAGS", "LINKFLAGS", "LOADOPTS")
_LIBRARIES = ("SCALAPACK_LIBS", "LAPACK_LIBS", "LAPACKLIB", "BLAS_LIBS", "BLASLIB", "LAlib", "LLIBS", "LDLIBS", "LIBS")
_ASSUMED = "no link with it could be followed, so its variables were read as one link line"
# What MXNet's Makefile does with a config.mk.
_MXNET = """
ifeq ($(USE_BLAS), mkl)
ifeq ($(USE_INTEL_PATH), NONE)
INTEL = /opt/intel
else
INTEL = $(USE_INTEL_PATH)
endif
BLAS = -I$(INTEL)/mkl/include -I$(INTEL)/include -L$(INTEL)/mkl/lib/intel64 -L$(INTEL)/lib -lmkl_rt
else
BLAS = -l$(USE_BLAS)
endif
libmxnet.so: ; $(CXX) $(CFLAGS) $(ADD_CFLAGS) -shared -o libmxnet.so $(LDFLAGS) $(ADD_LDFLAGS) $(BLAS)
"""


def with_assumed_link(runs: MakeRuns, path: str) -> MakeRuns | None:
    """Reads the file alone. None if it is a whole Makefile, or sets none of the usual variables."""
    folder, name = posixpath.split(path)
    if name in MAKEFILE_NAMES:
        return None
    make = runs.read(folder, name, runs.target.variables)
    if make.value("USE_BLAS"):
        make.read(_MXNET)
        runs.run(make, ["libmxnet.so"])
        return runs
    if unset := _folders_left_to_the_makefile(make):
        runs.makes.clear()
        make = runs.read(folder, name, {**runs.target.variables, **unset})
    own = {definition.name for definition in make.definitions if definition.line.numbers}
    if own.isdisjoint(_LIBRARIES):
        return None
    linker = next((name for name in _LINKERS if name in own and driver_of(make.value(name).split())), "CC")
    names = ["CPPFLAGS", *(name for name in (*_COMPILE_FLAGS, *_LINK_FLAGS, *_LIBRARIES) if name in own)]
    inner = make.ingredients([linker, *names])  # as where LIBS holds $(BLAS_LIBS)
    make.read(".assumed: ; " + " ".join(f"$({name})" for name in (linker, *names) if name not in inner))
    runs.run(make, [".assumed"])
    runs.commands.not_followed[_ASSUMED] = None
    return runs


def _folders_left_to_the_makefile(make: Makefile) -> dict[str, str]:
    """A variable such as TOPDIR is unknown, not empty. MKLROOT comes from the shell, so there that is the mistake."""
    values = " ".join(definition.assignment.value for definition in make.definitions)
    names = re.findall(r"\$[({](\w+)[)}]/|-[IL] ?\$[({](\w+)[)}]", values)
    unset = {name for pair in names for name in pair if name and not make.expander.variable(name)} - {"MKLROOT"}
    return {name: result_of(f"$({name})") for name in unset}
