"""Random graphs of libraries, as plain descriptions."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random

FOLDERS = ("d0", "d1", "d2", "d1/glibc-hwcaps/x86-64-v2")
NAMES = tuple(f"lib{letter}.so" for letter in "abcde")
VERSIONS = ("", "V1", "V2")
# Each name is built against a stub that defines two symbols, which is where a reference gets its version.
HOME = {name: (f"{name[3]}0", f"{name[3]}1") for name in NAMES}
SYMBOLS = tuple(symbol for symbols in HOME.values() for symbol in symbols)
SUBFOLDERS = ("tls", "x86_64", "haswell", "avx512_1", "xeon_phi", *(f"glibc-hwcaps/x86-64-v{n}" for n in (2, 3, 4)))
FREEBSD = 9
USES = ("call", "address", "weak")


@dataclass
class File:
    path: str
    kind: str = "library"  # or program, 32-bit, junk, link
    soname: str | None = None
    needed: dict[str, str] = field(default_factory=dict)  # each with the version of its stub
    defines: list[str] = field(default_factory=list)
    version: str = ""
    uses: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    link_to: str = ""
    os_abi: int = 0


@dataclass
class Cache:
    format: str
    folders: list[str]
    removed: list[str]  # files that go once ldconfig has seen them


@dataclass
class Graph:
    files: list[File]  # the program is the last
    variables: dict[str, str]
    openings: list[tuple[str, bool, bool]]  # name, global, lazy
    cache: Cache | None = None


def random_graph(random: Random, top: str) -> Graph:
    version_of = {name: random.choice(VERSIONS) for name in NAMES}
    places = {f"{random.choice(FOLDERS[:3])}/{name}" for name in NAMES}
    places |= {f"{random.choice(FOLDERS)}/{random.choice(NAMES)}" for _ in range(random.randint(0, 4))}
    files = [_library(random, top, path, version_of) for path in sorted(places)]
    for file in files:
        if random.random() < 0.08:
            file.kind = random.choice(["32-bit", "junk", "link", "link"])
            file.link_to = f"{top}/{random.choice(files).path}"
    program = _linked(random, top, File("d0/program", "program"), version_of, chance_of_path=0.7)
    variables = {"LD_LIBRARY_PATH": _search_path(random, top, ":;")} if random.random() < 0.7 else {}
    if random.random() < 0.25:
        variables["LD_PRELOAD"] = random.choice(": ").join(_spelling(random, top, files) for _ in range(2))
    if random.random() < 0.1:
        variables["LD_BIND_NOW"] = "1"
    openings = [(_spelling(random, top, files), random.random() < 0.5, random.random() < 0.6) for _ in range(3)]
    return Graph([*files, program], variables, openings[: random.randint(0, 3)])


def add_cache(random: Random, top: str, graph: Graph) -> None:
    """Make it lean on a cache, with copies for processors that this one may or may not be."""
    version_of = {file.path.rpartition("/")[2]: file.version for file in graph.files}
    places = {f"{random.choice(FOLDERS[:3])}/{random.choice(SUBFOLDERS)}/{random.choice(NAMES)}" for _ in range(6)}
    places |= {f"{random.choice(FOLDERS[:3])}/{random.choice(NAMES)}" for _ in range(3)}
    places -= {file.path for file in graph.files}
    graph.files[:0] = [_library(random, top, path, version_of) for path in sorted(places)]
    if random.random() < 0.8:
        graph.variables.pop("LD_LIBRARY_PATH", None)
    format_ = random.choice(["new", "new", "compat", "old"])
    if format_ != "new":  # ldconfig 2.36 corrupts its heap when it writes an old table and has met a subfolder
        graph.files = [file for file in graph.files if file.path.count("/") == 1]
    removed = [file.path for file in graph.files[:-1] if random.random() < 0.1]
    graph.cache = Cache(format_, random.sample(FOLDERS[:3], 3), removed)


def add_marks(random: Random, graph: Graph) -> None:
    """What one loader heeds and another does not: an ISA level, an OS ABI, and `$LIB` in a run path."""
    for file in graph.files:
        if "-rpath" in file.options and random.random() < 0.15:
            file.options[-1] += random.choice([":/absent/$LIB", ":/absent/${PLATFORM}", ":$ORIGIN_"])
        if random.random() < 0.12:
            file.options += ["-z", f"x86-64-v{random.randint(2, 4)}"]
        if random.random() < 0.03:
            file.os_abi = FREEBSD


def _library(random: Random, top: str, path: str, version_of: dict[str, str]) -> File:
    name = path.rpartition("/")[2]
    file = File(path, soname=random.choices([name, None, random.choice(NAMES)], [8, 1, 1])[0])
    file.defines = [symbol for symbol in SYMBOLS if random.random() < (0.92 if symbol in HOME[name] else 0.1)]
    file.version = version_of[name] if random.random() < 0.85 else random.choice(VERSIONS)
    return _linked(random, top, file, version_of, chance_of_path=0.6)


def _linked(random: Random, top: str, file: File, version_of: dict[str, str], chance_of_path: float) -> File:
    file.needed = {name: version_of[name] for name in random.sample(NAMES, random.randint(0, 2))}
    declared = {symbol for name in file.needed for symbol in HOME[name]}
    wanted = [symbol for symbol in SYMBOLS if random.random() < (0.6 if symbol in declared else 0.04)]
    # A program cannot take the address of what no library declares.
    uses = ("call", "weak") if file.kind == "program" else USES
    file.uses = {symbol: random.choice(uses) for symbol in wanted if symbol not in file.defines}
    file.options = [
        f"--hash-style={random.choice(['gnu', 'sysv', 'both'])}",
        "-z",
        random.choices(["lazy", "now"], [5, 1])[0],
    ]
    if random.random() < chance_of_path:
        file.options += [
            random.choice(["--enable-new-dtags", "--disable-new-dtags"]),
            "-rpath",
            _search_path(random, top, ":"),
        ]
    return file


def _search_path(random: Random, top: str, separators: str) -> str:
    spellings = (f"{top}/{{}}", f"{top}/{{}}/", "$ORIGIN/../{}", "${{ORIGIN}}/../{}", "{}", f"{top}/absent/../{{}}")
    folders = random.sample(FOLDERS[:3], random.choice([1, 2, 3, 3, 3]))
    entries = [random.choices(spellings, [5, 1, 3, 1, 1, 0.3])[0].format(folder) for folder in folders]
    return random.choice(separators).join(entries + random.choices([[], ["$ORIGIN"], [""]], [8, 1, 1])[0])


def _spelling(random: Random, top: str, files: list[File]) -> str:
    path = random.choice(files).path
    return random.choice([f"{top}/{path}", path, path.rpartition("/")[2]])
