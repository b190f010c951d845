"""Fixes and checks for a machine that is known only from pasted text. The shell finds what the text does not say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from mkldoctor.actions import Install, Installer, Pin, Run, SetVariable
from mkldoctor.atlas.releases import Release, libraries_with_symbol, releases_with_file
from mkldoctor.atlas.symbol_history import presence, spans
from mkldoctor.discovery.facts import Setup
from mkldoctor.finding import Fix, fix
from mkldoctor.logs.clues import Clues, conda_installer, system_installer
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.rules.fixes import installs
from mkldoctor.text import command_line, quote

MKL = "MKL"  # in place of a Python package's name, since the module `mkl` is mkl-service's
_INTEL_FOLDERS = ("$MKLROOT", "/opt/intel", "~/intel")
_PYTHON_FOLDERS = ("$VIRTUAL_ENV", "$CONDA_PREFIX", "~/.local")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "cv2": "opencv-python", "paddle": "paddlepaddle"}
_DISTRIBUTIONS |= {"mkl": "mkl-service", MKL: "mkl"}
_ON_CONDA = {"torch": "pytorch", "opencv-python": "opencv"}
_SYSTEMS = {"apt": "Debian or Ubuntu", "dnf": "Fedora or Red Hat", "apk": "Alpine"}


class _Export(Run):
    def notes(self) -> list[str]:
        return SetVariable("", "").notes()


def origin(soname: str) -> str | None:
    known = releases_with_file(soname)
    return f"{soname} comes with {spans(known)}" if known and known[0].product in ("mkl", "onednn") else None


def histories(symbol: str) -> list[str]:
    """The products in which the symbol came or went."""
    found = filter(None, (presence(symbol, product) for product in libraries_with_symbol(symbol)))
    return [f"it is in {known}" for known in found if known.before or known.after]


def path_of(fact: LoadMessage) -> str | None:
    """Its file as a shell word, if the text says where it is."""
    file = fact.file or ""
    if "/" not in file:
        return f'"$(command -v {quote(file)})"' if re.fullmatch(r"\w[\w+-]*", file) else None
    return quote(posixpath.normpath(file) if file.startswith("/") else f"./{file.removeprefix('./')}")


def loaded_copies(fact: LoadMessage, pattern: str) -> str:
    """A command that shows which copy of a library is loaded."""
    if path := path_of(fact):
        return f"ldd {path} | grep -E {quote(pattern)}"
    return "mkldoctor check"


def distribution(package: str, installer: Installer) -> str:
    name = _DISTRIBUTIONS.get(package, package.replace("_", "-"))
    return _ON_CONDA.get(name, name) if installer.kind == "conda" else name


def find(name: str, having: str | None = None, places: Sequence[str] = ("/",)) -> str:
    """A command that lists the files of this name, or those of them that mention a symbol or version."""
    test = f" -exec grep -lw {quote(having)} {{}} +" if having else ""
    return f"find {' '.join(places)} -name {quote(name)}{test} 2>/dev/null"


def with_found(fact: LoadMessage, name: str, then: str, having: str | None = None) -> Run:
    """Run `then` with the nearest such file in `$found`, and not at all if there is none."""
    line = f"found=$({find(name, having, _places(fact))} | grep -m1 -v /ia32) && {then}"
    return _Export(line) if then.startswith("export LD_") else Run(line)


def find_and_reach(fact: LoadMessage, name: str, having: str | None = None) -> Run:
    return with_found(fact, name, 'export LD_LIBRARY_PATH="${found%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"', having)


def prepend(variable: str, value: str) -> Run:
    return _Export(f'export {variable}={quote(value)}"${{{variable}:+:${variable}}}"')


def add_flags(flags: str) -> Run:
    """For the next build. `flags` is shell text."""
    return Run(f'export LDFLAGS="$LDFLAGS {flags}"')


def python(clues: Clues) -> str:
    program = clues.setup.pip.program if clues.setup.pip else ()
    return quote(program[0]) if len(program) > 1 else "python3"


def installers(clues: Clues, *, conda_first: bool = False) -> list[Installer]:
    """The one that the text shows; or both, where it shows none."""
    setup = clues.setup
    if setup.conda or setup.prefix:
        return [one for one in [setup.installer] if one]
    both = [one for one in (setup.pip, conda_installer()) if one]
    return both[::-1] if conda_first else both


def listing(clues: Clues, package: str, *, conda_first: bool = False) -> str:
    """A command that shows a package's installed version."""
    installer = installers(clues, conda_first=conda_first)[0]
    return f"{command_line([*installer.program, 'list', *installer.where])} | grep -i {package}"


def pin(clues: Clues, candidates: Sequence[Release], *, conda_first: bool = False) -> list[Fix]:
    """Install the first of these releases that each possible installer has."""
    fixes = []
    for installer in installers(clues, conda_first=conda_first):
        setup = Setup(pip=None, conda=installer) if installer.kind == "conda" else Setup(pip=installer)
        if found := installs.install(setup, candidates):
            fixes.append(found._replace(summary=f"{found.summary}, pinned, with {installer.kind}"))
    return fixes


def install(clues: Clues, names: dict[str, str], *, system_first: bool = False) -> list[Fix]:
    """Install a package that has these names, by registry."""
    known = clues.setup.system
    as_root = not any(path.startswith("/home/") for path in clues.paths)
    systems = [known] if known else [system_installer(kind, as_root=as_root) for kind in ("apt", "dnf")]
    own = installers(clues)
    fixes = []
    for installer in [*systems, *own] if system_first and not clues.setup.conda else [*own, *systems]:
        if name := names.get(installer.registry):
            where = f"on {_SYSTEMS[installer.kind]}" if installer.is_system else f"with {installer.kind}"
            packages = (Pin(*word.split("=")) for word in name.split())
            fixes.append(fix(f"install {name} {where}", Install(installer, tuple(packages))))
    return fixes


def reinstall(clues: Clues, package: str | None, *, by_pip: bool = False) -> Fix | None:
    """`by_pip` also insists on a wheel, where the installed one may have been built from source."""
    installer = clues.setup.pip if by_pip else installers(clues)[0]
    if not (package and installer):
        return None
    name = distribution(package, installer)
    if installer.kind == "conda":
        shown = (
            f"{command_line([*installer.program, 'list', *installer.where, '--export'])} | grep {quote(f'^{name}=')}"
        )
    else:
        shown = f"{command_line([*installer.program, 'list', '--format=freeze'])} | grep -i {quote(f'^{name}==')}"
    again = Install(installer, (), again=True).commands()[0] + " --only-binary :all:" * by_pip
    return fix(f"reinstall {name} at the version that is there", Run(f'pin=$({shown}) && {again} "$pin"'))


def upgrade(clues: Clues, package: str | None, why: str, *, by_pip: bool = False) -> Fix | None:
    installer = clues.setup.pip if by_pip else installers(clues)[0]
    if not (package and installer):
        return None
    name = distribution(package, installer)
    return fix(f"upgrade {name} {why}", Run(command_line(installs.upgrade(installer, name))))


def is_in_environment(fact: LoadMessage, path: str) -> bool:
    return bool(fact.setup.conda) and posixpath.normpath(path).startswith(f"{fact.setup.prefix}/")


def _places(fact: LoadMessage) -> list[str]:
    """As shell words. The file's own surroundings come first, since a bundled copy is the matching one."""
    clues, package = fact.clues, fact.package
    in_site = f"{clues.site}/{package}" if clues.site and package else None
    near = [at for at in (in_site, _project_of(fact.file), clues.setup.prefix) if at and at not in ("/", "/usr")]
    guesses = [] if clues.setup.prefix else ['"$PWD"', *_PYTHON_FOLDERS]
    return list(dict.fromkeys([*map(quote, near), *guesses, *_INTEL_FOLDERS, "/usr/local"]))


def _project_of(file: str | None) -> str | None:
    if not (file and file.startswith("/")) or "-packages/" in file:
        return None
    folder = posixpath.dirname(posixpath.normpath(file))
    built = re.match(r".*?/build\w*(?=/|$)", folder)
    return built[0] if built else re.sub(r"/(bin|lib|lib64)$", "", folder)
