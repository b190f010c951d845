"""The libraries, packages and installers of a machine, as the facts of every topic describe them."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from mkldoctor.actions import Installer, Pin, SetVariable
from mkldoctor.atlas.products import Product
from mkldoctor.loader.outcomes import Route, Step


class Owner(NamedTuple):
    pin: Pin
    installer: Installer

    def __str__(self) -> str:
        return f"{self.pin.name} {self.pin.version} ({self.installer.kind})"


class Library(NamedTuple):
    """A library or program on the target."""

    path: str
    product: Product | None = None
    version: str | None = None
    owner: Owner | None = None
    altered: bool = False  # its size is not the one that its package recorded
    real_path: str = ""
    needed: tuple[str, ...] = ()
    search_path: str = ""  # its RUNPATH, or else its RPATH
    has_rpath: bool = False

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def title(self) -> str:
        """`MKL 2024.2.2`, or the file's name."""
        return self.product.titled(self.version) if self.product else self.name

    def __str__(self) -> str:
        return f"{self.path} ({self.title})" if self.product else self.path

    @property
    def label(self) -> str:
        """Its name on any machine."""
        return f"{self.owner.pin.name}/{self.name}" if self.owner else self.name


class LoadedLibrary(NamedTuple):
    """A library in a process, and how it came there."""

    library: Library
    brought_by: Library | None = None
    asked_as: str = ""
    route: Route | None = None

    def __str__(self) -> str:
        if self.route and self.route.step == Step.PRELOAD:
            return f"{self.library}, loaded through {self.route}"
        through = f" through {self.route}" if self.route and self.route.step == Step.LIBRARY_PATH else ""
        return f"{self.library}, loaded by {self.brought_by.path}{through}" if self.brought_by else str(self.library)


class Setup(NamedTuple):
    """What a fix must know of the user's machine. The defaults suit a machine that cannot be seen."""

    variables: Mapping[str, str] = {}
    prefix: str | None = None
    pip: Installer | None = Installer("pip", ("pip",))
    conda: Installer | None = None
    system: Installer | None = None
    activate_script: str | None = None
    has_patchelf: bool = False
    installed: Mapping[str, Owner] = {}  # the environment's math packages, by name
    bounds: Mapping[str, tuple[str, ...]] = {}  # what other packages require of each of those

    @property
    def installer(self) -> Installer | None:
        """The one to add a library with."""
        return self.conda or self.pip

    def export(self, name: str, value: str | None) -> SetVariable:
        return SetVariable(name, value, self.activate_script)
