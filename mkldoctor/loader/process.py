"""A process, built up as the loader builds it, but carrying on past each failure."""

from __future__ import annotations

import copy
import errno
import os
import posixpath
import re
from collections.abc import Iterable, Set

from mkldoctor.elf import Architecture, Binary, ElfError
from mkldoctor.loader.binding import Binder
from mkldoctor.loader.libc import read_libc
from mkldoctor.loader.outcomes import (
    ExecutableStack,
    Failure,
    IsaLevelTooHigh,
    Loaded,
    MissingVersions,
    NotFound,
    Route,
    Step,
    Unloadable,
    Unresolved,
)
from mkldoctor.loader.search import Place, Search
from mkldoctor.target import Target

_PART_OF_MUSL = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.")
_NO_EXECUTABLE_STACK_FROM = (2, 41)
_LINUX_OS_ABIS = (0, 3, 64)  # System V, GNU, and Arm's EABI
_OTHER_SYSTEMS = {2: "NetBSD", 6: "Solaris", 9: "FreeBSD", 12: "OpenBSD"}


class Loader:
    """Starts processes on one target, and keeps what they have in common."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._binders = {is_musl: Binder(heeds_versions=not is_musl) for is_musl in (False, True)}
        self._searches: dict[tuple[str, Architecture], Search] = {}
        self._absent: set[str] = set()
        self.link_loops: set[str] = set()

    def start(self, program: str, binary: Binary | None = None) -> Process:
        """Raises OSError or ElfError if the program's own file cannot be read."""
        binary = binary or self.target.binaries.read(program)
        key = binary.interpreter or "", binary.architecture
        if key not in self._searches:
            self._searches[key] = Search(self.target, read_libc(self.target, *key))
        search = self._searches[key]
        return Process(self, search, self._binders[search.libc.is_musl], program, binary)

    def read(self, path: str) -> Binary | None:
        """None where the loader would move on to the next folder."""
        if path not in self._absent:
            try:
                return self.target.binaries.read(path)
            except OSError as error:
                if error.errno == errno.ELOOP:
                    self.link_loops.add(path)
                if self.target.fs.exists(path) and not self.target.fs.is_file(path):
                    raise ElfError("not a regular file") from None
                self._absent.add(path)
        return None


class Process:
    def __init__(self, loader: Loader, search: Search, binder: Binder, path: str, binary: Binary) -> None:
        self._loader = loader
        self.target = loader.target
        self.search = search
        self._binder = binder
        self._is_musl = search.libc.is_musl
        self.program = Loaded(path, path, binary, Route(Step.PATH), None)
        self.program.origin = posixpath.dirname(self.target.fs.realpath(path))
        self.loaded: dict[Binary, Loaded] = {binary: self.program}
        self.global_scope: list[Loaded] = []
        self.ignored_preloads: list[tuple[Route, NotFound | Unloadable]] = []
        self._names: dict[str, Loaded] = {binary.soname: self.program} if binary.soname and not self._is_musl else {}
        self._failures: list[Failure] = []
        self._lazily_unbound: dict[Loaded, Set[bytes]] = {}
        self._globals_when_bound: dict[Loaded, int] = {}  # for the files that were bound at load
        self._libc: Loaded | None = None
        if binary.interpreter:
            self._libc = self._load_interpreter(binary.interpreter)
        if not self._failures:
            self._load_preloads()
            first = [self.program, *self.program.dependencies.values()]
            self._link(self.program, first, is_global=True, lazy=not self._is_musl)

    @property
    def failures(self) -> list[Failure]:
        lazy = [
            Unresolved(loaded, tuple(map(os.fsdecode, loaded.binary.symbols.relocated(names))), lazy=True)
            for loaded, names in self._lazily_unbound.items()
        ]
        return [*self._failures, *lazy]

    def fork(self) -> Process:
        child = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict):
                setattr(child, name, value.copy())
        return child

    def dlopen(
        self, name: str, caller: Loaded | None = None, *, is_global: bool = False, lazy: bool = False
    ) -> Loaded | None:
        known = len(self.loaded)
        opened = self._load(name, caller or self.program, self._places_for_dlopen(name, caller))
        if not isinstance(opened, Loaded):
            self._failures.append(opened)
            return None
        is_new = len(self.loaded) > known
        if is_new:
            opened.opened_at_run_time = True
        new = self._link(opened, [opened] if is_new else [], is_global=is_global, lazy=lazy)
        if self._refuses_executable_stack():
            self._failures += [ExecutableStack(loaded) for loaded in new if loaded.binary.needs_executable_stack]
        return opened

    def named(self, name: str) -> Loaded | None:
        """The loaded file that would be reused for this name."""
        return self._names.get(name)

    def locate(self, name: str, caller: Loaded) -> Loaded | NotFound | Unloadable:
        """What a dlopen of this name would give, without loading it."""
        return self._find(name, caller, self._places_for_dlopen(name, caller))

    def provider(self, symbol: str, requester: Loaded | None = None) -> Loaded | None:
        """The file that a symbol binds to: for `requester`, or in the global scope alone."""
        scope = self.scope(requester) if requester else self.global_scope
        return next((loaded for loaded in scope if loaded.binary.symbols.defines(symbol)), None)

    def scope(self, loaded: Loaded) -> list[Loaded]:
        """The files in which its symbols are looked up, in order."""
        visible = self.global_scope[: self._globals_when_bound.get(loaded)]
        while loaded.requester and not loaded.opened_at_run_time:
            loaded = loaded.requester
        return list(dict.fromkeys([*visible, *loaded.closure()]))

    def _places_for_dlopen(self, name: str, caller: Loaded | None) -> Iterable[Place]:
        """musl does not ask who calls, and goes by the program's run path."""
        return self.search.candidates(name, caller if caller and not self._is_musl else self.program, self.program)

    def _find(self, name: str, requester: Loaded, places: Iterable[Place]) -> Loaded | NotFound | Unloadable:
        if known := self._names.get(name):
            return known
        if self._is_musl and self._libc and _PART_OF_MUSL.match(name):
            return self._libc
        tried, abandoned = [], None
        for path, route in places:
            if (route.step, route.holder) == abandoned:
                continue
            try:
                binary = self._loader.read(path)
            except ElfError as error:
                return Unloadable(requester, name, path, route, str(error))
            if binary and binary.architecture == self.program.binary.architecture:
                if reason := self._refusal(binary):
                    return Unloadable(requester, name, path, route, reason)
                return self.loaded.get(binary) or Loaded(name, path, binary, route, requester)
            tried.append((path, route))
            is_link_loop = path in self._loader.link_loops
            if self._is_musl and (binary or is_link_loop):
                break  # musl goes on only where there is no such file
            if is_link_loop and not self.search.is_in_subfolder(path):
                abandoned = route.step, route.holder  # glibc gives up on the rest of that list, and takes the next
        return NotFound(requester, name, tuple(tried))

    def _refusal(self, binary: Binary) -> str | None:
        """Why glibc will not open a sound file of the right architecture. musl checks neither."""
        if self._is_musl:
            return None
        if binary.os_abi not in _LINUX_OS_ABIS:
            return (
                f"built for {_OTHER_SYSTEMS.get(binary.os_abi, 'another system')}, not Linux (OS ABI {binary.os_abi})"
            )
        return "a program, not a library" if binary.is_program else None

    def _load_interpreter(self, path: str) -> Loaded | None:
        interpreter = self._load(path, self.program, self.search.candidates(path, self.program, self.program))
        if isinstance(interpreter, Loaded):
            return interpreter
        self._failures.append(interpreter)
        return None

    def _load_preloads(self) -> None:
        lists = {Step.PRELOAD: self.target.variables.get("LD_PRELOAD", "")}
        if not self._is_musl:
            lists[Step.PRELOAD_FILE] = re.sub(r"#.*", "", self.target.fs.verbatim_text(Step.PRELOAD_FILE.value))
        for step, entries in lists.items():
            for entry in re.findall(r"[^:\s]+", entries) if self._libc else ():
                preloaded = self._load(entry, self.program, self.search.preload_candidates(entry, self.program))
                if not isinstance(preloaded, Loaded):
                    self.ignored_preloads.append((Route(step, entry), preloaded))
                elif preloaded not in (self._libc, *self.program.dependencies.values()):
                    preloaded.route = Route(step, entry)
                    self.program.dependencies[entry] = preloaded

    def _load(self, name: str, requester: Loaded, places: Iterable[Place]) -> Loaded | NotFound | Unloadable:
        if "$" in name and "/" in name:
            name = self.search.expand(name, requester.origin)
        found = self._find(name, requester, places)
        if isinstance(found, Loaded):
            self.loaded[found.binary] = found
            for known_as in self._names_given(name, found):
                self._names.setdefault(known_as, found)
        return found

    def _names_given(self, name: str, found: Loaded) -> list[str]:
        """Those under which the file is reused. musl knows only the file's name, once a search has led to it."""
        if self._is_musl:
            return [] if "/" in name else [posixpath.basename(found.path)]
        return [name, found.binary.soname] if found.binary.soname else [name]

    def _link(self, root: Loaded, new: list[Loaded], *, is_global: bool, lazy: bool) -> list[Loaded]:
        """Load all that the new files need, then bind them."""
        for loaded in new:
            for name in loaded.binary.needed:
                known = len(self.loaded)
                dependency = self._load(name, loaded, self.search.candidates(name, loaded, self.program))
                if not isinstance(dependency, Loaded):
                    self._failures.append(dependency)
                    continue
                loaded.dependencies[name] = dependency
                if len(self.loaded) > known:
                    new.append(dependency)
        group = root.closure()
        scope = dict.fromkeys(loaded.binary for loaded in [*self.global_scope, *group])
        try:
            self._bind_waiting(group, is_global)
            for loaded in new:
                self._check_isa_level(loaded)
                self._check_versions(loaded)
                self._bind(loaded, scope, lazy)
        except ElfError:
            self._failures += _damaged_tables(group) or [Unloadable(root, root.name, root.path, root.route, "damaged")]
        self._globals_when_bound |= {
            member: len(self.global_scope) for member in new if not lazy or member.binary.binds_now
        }
        if is_global:
            self.global_scope = list(dict.fromkeys([*self.global_scope, *group]))
        return new

    def _check_isa_level(self, loaded: Loaded) -> None:
        """glibc looks at the mark once all is loaded, so such a file ends the search and cannot be passed over."""
        highest = self.search.libc.highest_isa_level
        if highest is not None and loaded.binary.isa_level > highest:
            reason = IsaLevelTooHigh(loaded.binary.isa_level, highest)
            self._failures.append(
                Unloadable(loaded.requester or loaded, loaded.name, loaded.path, loaded.route, reason)
            )

    def _check_versions(self, loaded: Loaded) -> None:
        for name, versions in loaded.binary.symbols.version_needs.items():
            provider = self._names.get(name)
            # Against a library with no versions at all, the loader only warns.
            defined = provider.binary.symbols.versions if provider and not self._is_musl else ()
            if provider and defined and (missing := [version for version in versions if version not in defined]):
                self._failures.append(MissingVersions(loaded, provider, tuple(missing)))

    def _bind(self, loaded: Loaded, scope: dict[Binary, None], lazy: bool) -> None:
        if not (unbound := self._binder.unbound(loaded.binary, scope)):
            return
        is_eager = loaded.binary.binds_now or (self.target.variables.get("LD_BIND_NOW") and not self._is_musl)
        waits = loaded.binary.symbols.relocated(unbound)
        later = {name for name, can_wait in waits.items() if can_wait and lazy and not is_eager}
        if now := tuple(os.fsdecode(name) for name in waits if name not in later):
            self._failures.append(Unresolved(loaded, now, lazy=False))
        if later:
            self._lazily_unbound[loaded] = later

    def _bind_waiting(self, group: list[Loaded], is_global: bool) -> None:
        """A call that is not bound yet can still find what a later dlopen brings into its scope."""
        for loaded, names in list(self._lazily_unbound.items()):
            # In glibc a local dlopen widens the scope of what it needs, but never of what came with the program.
            if is_global or (not self._is_musl and loaded in group and loaded not in self.program.closure()):
                binaries = (member.binary for member in group)
                if left := self._binder.still_unbound(loaded.binary, names, binaries):
                    self._lazily_unbound[loaded] = left
                else:
                    del self._lazily_unbound[loaded]

    def _refuses_executable_stack(self) -> bool:
        return (
            self.search.libc.version >= _NO_EXECUTABLE_STACK_FROM
            and "glibc.rtld.execstack=2" not in self.target.variables.get("GLIBC_TUNABLES", "")
            and not any(loaded.binary.needs_executable_stack for loaded in self.program.closure())
        )


def _damaged_tables(group: list[Loaded]) -> list[Failure]:
    """Symbol tables are read late, so find out whose was at fault."""
    damaged: list[Failure] = []
    for loaded in group:
        symbols = loaded.binary.symbols
        try:
            symbols.relocated(symbols.imports)
        except ElfError as error:
            damaged.append(Unloadable(loaded.requester or loaded, loaded.name, loaded.path, loaded.route, str(error)))
    return damaged
