"""Build a graph with the real linker. Its parts are compiled once, so a graph takes only a few calls of ld."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from tools.agreement.graph import HOME, SYMBOLS, VERSIONS, Cache, File, Graph

GLIBC = Path("/lib64/ld-linux-x86-64.so.2")
MUSL = Path("/lib/ld-musl-x86_64.so.1")
LOADERS = ("glibc", "cache", "musl")  # `cache` is a copy of glibc's that reads a cache in the working folder
_OWN_CACHE = "./ld.so.cache"
_OS_ABI_OFFSET = 7
_PARTS = {
    "define": "int {0}(void) {{ return 0; }}",
    "call": "int {0}(void); void later(int (*)(void)); static int call(void) {{ return {0}(); }}"
    " __attribute__((constructor)) static void enlist(void) {{ later(call); }}",
    "address": "int {0}(void); __attribute__((used)) static int (*address)(void) = {0};",
    "weak": "int {0}(void) __attribute__((weak)); __attribute__((used)) static int (*address)(void) = {0};",
}
# Like every real library, each has a versioned import from libc. glibc aborts on one with no version table at all.
_COMMON = "int getpid(void); __attribute__((used)) static int pid(void) { return getpid(); }"
_DRIVER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
static int (*calls[999])(void), count;
void later(int (*call)(void)) { calls[count++] = call; }
static int list(struct dl_phdr_info *file, size_t size, void *data) { printf("file %s\n", file->dlpi_name); return 0; }
int main(int argc, char **argv) {
    setbuf(stdout, NULL);
    puts("passed start");
    for (int i = 1; i < argc; i++) {
        int flags = (argv[i][0] == 'g' ? RTLD_GLOBAL : 0) | (argv[i][1] == 'l' ? RTLD_LAZY : RTLD_NOW);
        if (!dlopen(argv[i] + 2, flags)) { fputs(dlerror(), stderr); return 1; }
        puts("passed dlopen");
    }
    dl_iterate_phdr(list, NULL);
    while (count) calls[--count]();
    puts("passed calls");
    return 0;
}
"""


class Builder:
    def __init__(self, folder: Path, loader: str = "glibc") -> None:
        self.loader = loader
        self._parts = folder / "parts"
        self._parts.mkdir()
        self.top = folder / "graph"
        sources = {f"{use}-{symbol}": text.format(symbol) for use, text in _PARTS.items() for symbol in SYMBOLS}
        for name, source in {**sources, "common": _COMMON, "driver": _DRIVER}.items():
            (self._parts / f"{name}.c").write_text(source)
        self._run(
            "musl-gcc" if loader == "musl" else "gcc", "-c", "-fPIC", *(path.name for path in self._parts.glob("*.c"))
        )
        self._run("gcc", "-m32", "-shared", "-nostdlib", "-o", "32-bit", f"define-{SYMBOLS[0]}.c")
        if loader == "musl":
            self.interpreter = MUSL
            self._libc, self._start = [f"-L{MUSL.resolve().parent}", "-lc"], str(MUSL.resolve().with_name("Scrt1.o"))
        else:
            self.interpreter = self._with_own_cache(GLIBC) if loader == "cache" else GLIBC
            self._libc, self._start = [self._gcc_file("libc.so.6")], self._gcc_file("Scrt1.o")
        for version in VERSIONS:
            (self._parts / f"{version}.map").write_text(f"{version} {{ global: *; }};")
            for name, symbols in HOME.items():
                objects = [f"define-{symbol}.o" for symbol in symbols]
                self._run(
                    "ld", "-shared", "-soname", name, f"--version-script={version}.map", "-o", version + name, *objects
                )

    def build(self, graph: Graph) -> None:
        shutil.rmtree(self.top, ignore_errors=True)
        for file in graph.files:
            path = self.top / file.path
            path.parent.mkdir(parents=True, exist_ok=True)
            if file.kind == "link":
                path.symlink_to(file.link_to if file.link_to != str(path) else "nowhere")
            elif file.kind in ("32-bit", "junk"):
                shutil.copy(self._parts / ("32-bit" if file.kind == "32-bit" else "driver.c"), path)
            else:
                self._link(file, path)
        if graph.cache:
            self._write_cache(graph.cache)

    def _with_own_cache(self, loader: Path) -> Path:
        usual = b"\0/etc/ld.so.cache\0"
        copy = self._parts / loader.name
        copy.write_bytes(loader.read_bytes().replace(usual, f"\0{_OWN_CACHE}".encode().ljust(len(usual), b"\0")))
        copy.chmod(0o755)
        return copy

    def _write_cache(self, cache: Cache) -> None:
        ldconfig = [shutil.which("ldconfig") or "/sbin/ldconfig", "-X", "-f", "/dev/null", "-c", cache.format]
        folders = [self.top / folder for folder in cache.folders]
        subprocess.run([*ldconfig, "-C", self.top / _OWN_CACHE, *folders], check=True, capture_output=True)
        for path in cache.removed:
            (self.top / path).unlink()

    def _link(self, file: File, path: Path) -> None:
        objects = [f"define-{name}.o" for name in file.defines] + [f"{use}-{name}.o" for name, use in file.uses.items()]
        stubs = [version + name for name, version in file.needed.items()]
        if file.kind == "program":
            interpreter = f"--dynamic-linker={self.interpreter}"
            kind = ["-pie", "-E", interpreter, "--unresolved-symbols=ignore-all", self._start, "driver.o"]
        else:
            kind = [
                "-shared",
                f"--version-script={file.version}.map",
                *(["-soname", file.soname] if file.soname else []),
            ]
        self._run("ld", *kind, *file.options, "-o", str(path), "common.o", *objects, *stubs, *self._libc)
        if file.os_abi:
            with path.open("r+b") as linked:
                linked.seek(_OS_ABI_OFFSET)
                linked.write(bytes([file.os_abi]))

    def _gcc_file(self, name: str) -> str:
        return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()

    def _run(self, *command: str) -> None:
        subprocess.run(command, cwd=self._parts, check=True)
