"""How each installer is told to install, upgrade and remove a package."""

from __future__ import annotations

from typing import NamedTuple

from mkldoctor.atlas.packages import Pin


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


class Installer(NamedTuple):
    kind: str  # pip, uv, conda (mamba and micromamba too), apt, dnf, apk or zypper
    program: tuple[str, ...]
    where: tuple[str, ...] = ()  # options that name the environment
    source: tuple[str, ...] = ()  # options that name the channel or index

    @classmethod
    def conda_forge(cls, prefix: str | None = None) -> Installer:
        """For a machine that cannot be seen. The atlas takes its conda versions from conda-forge."""
        return cls("conda", ("conda",), ("-p", prefix) if prefix else (), ("-c", "conda-forge"))

    @classmethod
    def of_system(cls, kind: str, *, as_root: bool) -> Installer:
        program = "apt-get" if kind == "apt" else kind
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

    def spell(self, pin: Pin) -> str:
        if not (self.verbs.equals and pin.version):
            return pin.name
        return f"{pin.name}{self.verbs.equals}{pin.version}" + (f"={pin.build}" if pin.build else "")


PLAIN_PIP = Installer("pip", ("pip",))
