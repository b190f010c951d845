"""How each installer is told to install, upgrade and remove a package."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mkldoctor.atlas.packages import MKL_ARCHIVES, MKL_DEVELOPMENT, Pin


class Verbs(NamedTuple):
    install: str
    reinstall: str
    upgrade: str
    uninstall: str
    equals: str | None  # None where the distribution chooses the version


_VERBS = {
    "pip": Verbs("install", "install --force-reinstall --no-deps", "install --upgrade", "uninstall -y", "=="),
    # uv links files from its cache, so a damaged file may be damaged there too.
    "uv": Verbs("install", "install --reinstall --no-deps --no-cache", "install --upgrade", "uninstall", "=="),
    "conda": Verbs("install -y", "install -y --force-reinstall", "update -y", "remove -y", "="),
    "apt": Verbs("install -y", "install -y --reinstall", "install -y", "remove -y", None),
    "dnf": Verbs("install -y", "reinstall -y", "update -y", "remove -y", None),
    "apk": Verbs("add", "fix", "upgrade", "del", None),
    "zypper": Verbs("install -y", "install -y --force", "update -y", "remove -y", None),
}


# conda's packages that hold only links to the BLAS in use. Its solver swaps their builds along with that BLAS.
CONDA_BLAS_SWITCHES = ("libblas", "libcblas", "liblapack", "liblapacke", "blas")
MKL_COMPANIONS = (MKL_DEVELOPMENT, MKL_ARCHIVES)  # each requires its own version of MKL, and so moves with it
CONDAS = ("conda", "mamba", "micromamba")
# The option by which each project's tool is told which project is meant.
NAMES_THE_PROJECT = {"uv": "--project", "poetry": "-C", "pdm": "-p", "pixi": "--manifest-path"}


class ProjectTool(NamedTuple):
    """A program that keeps an environment in step with a manifest, and so undoes what others install there."""

    name: str  # uv, poetry, pdm or pixi
    program: str
    where: tuple[str, ...] = ()  # options that name the project, unless it is the working folder
    declared: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each dependency, with the options that name its group
    new_group: tuple[str, ...] = ()  # the same options for a dependency that is not yet declared
    locked: frozenset[str] = frozenset()
    overridden: frozenset[str] = frozenset()  # the packages whose requirements its manifest replaces or drops
    environment: str | None = None  # pixi's, unless it is the default one

    def group_of(self, package: str) -> tuple[str, ...]:
        return dict(self.declared).get(package, self.new_group)

    def declares(self, package: str) -> bool:
        return package in dict(self.declared)


class ListedPackage(NamedTuple):
    name: str
    line: int
    before: str  # what its line holds around the name and the versions
    after: str


class PackageList(NamedTuple):
    """A file that the environment is made from, and that no tool writes: requirements.txt or environment.yml."""

    path: str
    entries: tuple[ListedPackage, ...] = ()
    last_line: int = 0  # a new entry goes after it. 0 for a file that only its owner can edit, as one with hashes
    bullet: str = ""

    def entry(self, package: str) -> ListedPackage | None:
        return next((entry for entry in self.entries if entry.name == package), None)


class Obstacle(NamedTuple):
    """What stands between an installer and this user."""

    kind: Literal["refuses", "absent"]  # it would not install there; or its program was not found
    reason: str


class Installer(NamedTuple):
    kind: str  # pip, uv, conda (mamba and micromamba too), apt, dnf (yum and microdnf too), apk or zypper
    program: tuple[str, ...]
    where: tuple[str, ...] = ()  # options that name the environment
    source: tuple[str, ...] = ()  # options that name the channel or index
    prefix: str | None = None  # where it puts `lib` and `bin`, if that is known
    own_prefix_suffix: str = ""  # what it appends to a --prefix: Debian's Python fills PREFIX/local
    preparation: tuple[str, ...] = ()  # a command that makes the program available
    obstacle: Obstacle | None = None
    project: ProjectTool | None = None
    package_list: PackageList | None = None
    pin_file: str | None = None  # conda's, which `update --all` respects

    @classmethod
    def conda_forge(cls, prefix: str | None = None) -> Installer:
        """For a machine that cannot be seen. The atlas takes its conda versions from conda-forge."""
        return cls("conda", ("conda",), ("-p", prefix) if prefix else (), ("-c", "conda-forge"))

    @classmethod
    def of_system(cls, kind: str, *, as_root: bool, program: str | None = None) -> Installer:
        program = program or ("apt-get" if kind == "apt" else kind)
        return cls(kind, (program,) if as_root else ("sudo", program))

    @property
    def verbs(self) -> Verbs:
        return _VERBS[self.kind]

    @property
    def registry(self) -> str:
        return "pypi" if self.kind in ("pip", "uv") else self.kind

    @property
    def is_system(self) -> bool:
        return self.verbs.equals is None

    @property
    def refuses(self) -> bool:
        return bool(self.obstacle and self.obstacle.kind == "refuses")

    @property
    def keeps_a_range(self) -> bool:
        """Whether it remembers what it was asked for, and solves for the whole environment."""
        return bool(self.project or self.pin_file)

    def unrecorded(self) -> Installer:
        """The same installer, for what is no dependency of the user's project."""
        return self._replace(project=None, package_list=None, pin_file=None)

    def spell(self, pin: Pin) -> str:
        if not (self.verbs.equals and pin.version):
            return pin.name
        return f"{pin.name}{self.verbs.equals}{pin.version}" + (f"={pin.build}" if pin.build else "")


PLAIN_PIP = Installer("pip", ("pip",))
