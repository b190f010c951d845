"""One release of an apt archive, read by apt with a state folder of its own."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import click

from tools.packages import wanted
from tools.packages.commands import output_of

_CAT = ("/usr/lib/apt/apt-helper", "cat-file")
# Debian has an index of files for each component, and Ubuntu one for the whole release.
_CONTENTS = {"Contents-deb": "$(COMPONENT)/Contents-$(ARCHITECTURE)", "Contents-deb-legacy": "Contents-$(ARCHITECTURE)"}


class AptPackage(NamedTuple):
    version: str
    component: str
    depends: list[str]  # of several alternatives, the first, which apt takes


class AptArchive:
    def __init__(self, source: str, state: Path) -> None:
        """`source` is a line of sources.list."""
        self._state = state.resolve()
        self._contents = _CONTENTS
        for folder in ("lists/partial", "empty", "debs"):
            (state / folder).mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text(f"{source}\n")
        (state / "status").touch()

    def update(self) -> None:
        """If apt rejects an index of files, say so, and fetch only the list of packages."""
        try:
            self._apt("update")
        except click.ClickException as error:
            click.echo("\n".join(re.findall(r"^E: .*", error.message, re.M)) or error.message, err=True)
            self._contents = {}
            self._apt("update")
        if not self.packages:
            raise click.ClickException(f"no list of packages from {(self._state / 'sources.list').read_text().strip()}")

    @cached_property
    def packages(self) -> dict[str, AptPackage]:
        found = {}
        for component, index in self._indexes("Packages"):
            for stanza in output_of(*_CAT, index).split("\n\n"):
                if fields := dict(re.findall(r"^(Package|Version|Depends): (.*)", stanza, re.M)):
                    depends = _names(fields.get("Depends", ""))
                    found[fields["Package"]] = AptPackage(fields["Version"], component, depends)
        return found

    @property
    def has_all_contents(self) -> bool:
        indexed = {component for component, _ in self._indexes("Contents-deb", "Architecture: amd64")}
        components = {package.component for package in self.packages.values()}
        return components <= indexed or bool(self._indexes("Contents-deb-legacy"))

    def contents(self) -> Iterator[tuple[str, str]]:
        """Each wanted file's path and package, by the indexes."""
        names = [f"{library}.so" for library in wanted.LIBRARIES] + [*wanted.HEADERS, *wanted.PKG_CONFIG_FILES]
        for _, index in (found for target in _CONTENTS for found in self._indexes(target)):
            with subprocess.Popen([*_CAT, index], stdout=subprocess.PIPE) as cat:  # millions of lines
                grep = ["grep", "-aF", *(f"-e/{name}" for name in names)]
                lines = subprocess.run(grep, stdin=cat.stdout, capture_output=True, env={"LC_ALL": "C"}, check=False)
            for line in lines.stdout.decode(errors="replace").splitlines():
                path, packages = line.rsplit(maxsplit=1)
                if wanted.is_wanted(path.rpartition("/")[2]):
                    yield from ((f"/{path}", package.rpartition("/")[2]) for package in packages.split(","))

    def files_of(self, package: str) -> list[str]:
        """The wanted files, by the package itself."""
        listing = output_of("dpkg-deb", "--contents", self._download(package))
        paths = re.findall(r" \.(/\S+)(?: -> .*)?$", listing, re.M)
        return [path for path in paths if wanted.is_wanted(Path(path).name)]

    def alternatives_of(self, package: str) -> list[str]:
        """The links that installing it makes, which no index lists."""
        with tempfile.TemporaryDirectory() as control:
            output_of("dpkg-deb", "--control", self._download(package), control)
            script = Path(control, "postinst")
            return re.findall(r"--(?:install|slave)[\s\\]+(/\S+)", script.read_text()) if script.exists() else []

    def _download(self, package: str) -> str:
        folder = self._state / "debs" / f"{package}_{self.packages[package].version}"
        if not any(folder.glob("*.deb")):
            folder.mkdir(exist_ok=True)
            self._apt("download", package, folder=folder)
        return str(next(folder.glob("*.deb")))

    def _indexes(self, target: str, *filters: str) -> list[tuple[str, str]]:
        """The component and file of each that was fetched."""
        lines = self._apt("indextargets", "--format", "$(COMPONENT) $(FILENAME)", f"Created-By: {target}", *filters)
        return [(component, file) for component, file in (line.split(" ", 1) for line in lines.splitlines())]

    def _apt(self, *arguments: str, folder: Path | None = None) -> str:
        options = {
            "Dir::Etc::SourceList": f"{self._state}/sources.list",
            "Dir::Etc::SourceParts": f"{self._state}/empty",
            "Dir::State::Lists": f"{self._state}/lists",
            "Dir::State::Status": f"{self._state}/status",
            "Dir::Cache": str(self._state),
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
        }
        for target, file in self._contents.items():
            settings = {"MetaKey": file, "ShortDescription": "Contents", "Description": file, "KeepCompressed": "true"}
            options |= {f"Acquire::IndexTargets::deb::{target}::{key}": value for key, value in settings.items()}
        return output_of("apt-get", *(f"-o{key}={value}" for key, value in options.items()), *arguments, folder=folder)


def _names(field: str) -> list[str]:
    return re.findall(r"(?:^|, )([^\s,:]+)", field)
