"""A small, sound input for each parser, with as much of its syntax as fits."""

import json

FLAGS = "-DUSE_MKL -I /opt/mkl/include -L/opt/mkl/lib -Wl,-rpath,/r \"-DA='b'\" @more x.so.1 -lmkl_rt"
MAKEFILE = f"""MKL_ROOT := /opt/mkl
export CFLAGS += $(strip $(MKL_ROOT)) ${{A}} \\
  -g # why
define block
endef
ifeq ($(A),b)
else ifneq "a" "b"
-include $(wildcard more.mk)
endif
app: a.o ; $(CC) $^ -o $@ $(CFLAGS) $(patsubst a,b,c)
\tcc a.c {FLAGS}
"""
SOURCE = """#ifndef GUARD
#define GUARD
#include <mkl.h> /* a */ // b
#include "own.h"
#if defined (USE_MKL) && !B || C == 1
int main() { puts("a\\"b"); cblas_dgemm ('"'); }
#elif 0
#endif
#endif
"""
CACHE = "CMAKE_CACHEFILE_DIR:INTERNAL=.\nMKL_ROOT:PATH=/opt/mkl\n\"A B\":STRING='a '\nMKLINC:PATH=MKLINC-NOTFOUND\n"
NINJA = f"""include rules.ninja
build a.o: C_COMPILER__app a.c | x$ y $
  z
  FLAGS = -DUSE_MKL -I/opt/mkl/include
build app: C_EXECUTABLE_LINKER__app a.o
  LINK_LIBRARIES = {FLAGS}
"""
DATABASE = json.dumps([{"directory": "/", "file": "a.c", "command": f"cc -c a.c {FLAGS}"}])
REQUIREMENTS = """# coding: utf-8
-i https://${A}@example.org/simple 'a b'
one[a,b] >= 1, \\
  < 2 ; python_version > '3' --hash=sha256:00  # why
two[x] @ https://example.org/two-1-py3-none-any.whl#sha256=00
"""
SCRIPT = (
    "os.environ['MKL_VERBOSE'] = '1' # a\nputenv( 'DNNL_VERBOSE', '0')\nA=$(b) > c\nmkldnn.flags( enabled = False)\n"
)
TOML = """[tool.mkldoctor]\nstrict = true # a\na.b."c".d = [{ e = 'f' }, [1.5]]\n"""
FORTRAN = """#ifdef USE_MKL
include 'mkl_service.fi'
#endif
program app ! why
  use lapack95, only: gesv
  integer(kind=8) :: n, pivots(2); character(4) :: s = 'a''b'
  complex(8), external :: zdotc
  call dgesv(n, 1, a, n, &
    & pivots, b, n, info)
  print *, zdotc(n, x, 1, y, 1)
end program
"""
DRY_RUN = f"make[1]: Entering directory '/src'\ncd a && cc -c a.c -o a.o; \\\n cc a.o -o app {FLAGS} > log 2>&1\n"
CONFIG_LOG = f"""This file contains any messages produced by compilers while
  $ ./configure --with-blas=-lmkl_rt 'CFLAGS=-O2 -g'
configure:10: checking for dgemm_ in -lmkl_rt
configure:11: gcc -o conftest conftest.c {FLAGS} >&5
/usr/bin/ld: cannot find -lmkl_rt
configure:11: $? = 1
configure:12: error: BLAS not found
## Cache variables. ##
LIBS='-lmkl_rt'
configure: exit 1
"""
MESON_LOG = f"""Build started at 2026-01-01
Main binary: /usr/bin/python3
Build Options: -Dblas=mkl
Source dir: /src
C compiler for the host machine: cc (gcc 12.2.0)
Using 'CFLAGS' from environment with value: '-O2'
Command line: `cc testfile.c -o output.exe {FLAGS}` -> 1
/usr/bin/ld: cannot find -lmkl_rt
-----------
Called: `/usr/bin/pkg-config --modversion mkl-dynamic-lp64-seq` -> 1
Run-time dependency mkl found: NO (tried pkgconfig)
meson.build:2:0: ERROR: C shared or static library 'mkl_rt' not found
"""
CMAKE_LOG = f"""Run Build Command(s):/usr/bin/ninja cmTC_1 && [1/2] Building C object
[2/2] : && /usr/bin/cc a.o -o cmTC_1 {FLAGS} && :
FAILED: cmTC_1
a.c: undefined reference to `sgemm_'
"""
LAUNCHER = """#!/bin/bash
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd) # why
add() { local a=(1 "$1"); export LD_LIBRARY_PATH="${a[1]%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; }
for folder in "$here"/*/lib; do [[ -d $folder && $folder == *m?l* ]] || add `echo $folder`; done
case ${1:-a} in a|b) A=$((1 + 2));; *) unset A;; esac
cat <<END
$A
END
if [ -n "$A" ]; then exec env B='c' /bin/true "$@" 2>&1; fi
"""
KERNEL_SPEC = json.dumps({"argv": ["/bin/true", "-f", "{connection_file}"], "env": {"LD_PRELOAD": "${A}/libgomp.so"}})
UV_LOCK = """version = 1
requires-python = ">=3.8, <4"
[[package]]
name = "app"
source = { virtual = "." }
dependencies = [{ name = "a", extra = ["b"], marker = "os_name == 'nt' or (python_version < '3')" }]
[[package]]
name = "a"
version = "1.0"
source = { registry = "wheels" }
wheels = [{ path = "a-1.0-py2.py3-none-any.whl" }]
"""
POETRY_LOCK = """[[package]]
name = "a"
version = "1.0"
groups = ["main"]
markers = "os_name == 'nt'"
files = [{file = "a-1.0-py3-none-any.whl", hash = "sha256:00"}]
[metadata]
lock-version = "2.1"
python-versions = "^3.8 || ~2.7"
"""
ENVIRONMENT_YML = """name: &name app # why
channels: [conda-forge, "nodefaults"]
dependencies:
  - conda-forge::mkl >=2024,<2026
  - pip:
      - a[b]==1.0
variables: {A: *name}
"""
