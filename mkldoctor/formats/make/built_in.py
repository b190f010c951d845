"""What make knows before it reads a Makefile, for C, C++ and Fortran."""

from __future__ import annotations

from collections.abc import Iterator

_SUFFIXES = ".out .a .o .c .cc .C .cpp .f .F .y .l .s .S .mod .h .sh"
_PROGRAMS = {"CC": "cc", "CXX": "g++", "FC": "f77", "CPP": "$(CC) -E", "LD": "ld", "AR": "ar", "RM": "rm -f"}
_DRIVERS = {
    "c": "$(CC) $(CFLAGS) $(CPPFLAGS)",
    **dict.fromkeys(("cc", "C", "cpp"), "$(CXX) $(CXXFLAGS) $(CPPFLAGS)"),
    "f": "$(FC) $(FFLAGS)",
    "F": "$(FC) $(FFLAGS) $(CPPFLAGS)",
}
_LINK = "$^ $(LOADLIBES) $(LDLIBS) -o $@"


def built_in_lines() -> Iterator[str]:
    yield f".SUFFIXES: {_SUFFIXES}"
    yield from (f"{name} = {program}" for name, program in _PROGRAMS.items())
    yield from ("MAKE = make", "SHELL = /bin/sh", "ARFLAGS = rv", "OUTPUT_OPTION = -o $@")
    yield from ("LINK.o = $(CC) $(LDFLAGS) $(TARGET_ARCH)", f".o: ; $(LINK.o) {_LINK}")
    for suffix, driver in _DRIVERS.items():
        yield f"COMPILE.{suffix} = {driver} $(TARGET_ARCH) -c"
        yield f"LINK.{suffix} = {driver} $(LDFLAGS) $(TARGET_ARCH)"
        yield f".{suffix}: ; $(LINK.{suffix}) {_LINK}"
        yield f".{suffix}.o: ; $(COMPILE.{suffix}) $(OUTPUT_OPTION) $<"
