"""Which package owns a file, by the records of pip, conda, dpkg and apk."""

from __future__ import annotations

import json
import posixpath
import re
from functools import cached_property
from typing import Any, NamedTuple

from mkldoctor.formats.bounds import Bound
from mkldoctor.fs import FileSystem
from mkldoctor.target.environment import Environment

_SUFFIX = re.compile(r"\.so(?:\.\d\w*)*(?=[\",])")
_SECRETS = re.compile(r"(?<=://)[^/]*@|/t/[^/]+(?=/)")  # in a channel's address; conda keeps its own copy of them
_WHEEL_INSTALLERS = {"uv": "uv", "conda": "conda", "poetry": "Poetry", "pdm": "PDM", "uv-pixi": "pixi"}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class RecordedFile(NamedTuple):
    digest: str
    size: int | None


class Package:
    """A system package. Subclasses read more from their installer's records, when asked."""

    build = ""

    def __init__(self, name: str, version: str, installer: str = "") -> None:
        self.name = name
        self.version = version
        self._installer = installer

    @property
    def installer(self) -> str:
        """`pip`, `uv`, `conda`, `apt` or `apk`."""
        return self._installer

    @property
    def installed_by(self) -> str:
        """The tool's own name, where `installer` is only its kind."""
        return self.installer

    @property
    def libraries(self) -> dict[str, RecordedFile]:
        """The shared libraries that it installed."""
        return {}

    @property
    def requirements(self) -> list[str]:
        return []

    @property
    def source(self) -> str:
        """The conda channel, or the address that a wheel was installed from."""
        return ""

    @cached_property
    def library_names(self) -> set[str]:
        """Without their folders. This is quick, and saves parsing most records."""
        text = self.listing
        return {
            text[text.rfind("/", 0, end.start()) + 1 : end.end()].rpartition("\n")[2] for end in _SUFFIX.finditer(text)
        }

    @property
    def listing(self) -> str:
        """The text of its record."""
        return ""


class WheelPackage(Package):
    def __init__(self, fs: FileSystem, folder: str) -> None:
        name, _, version = posixpath.basename(folder).removesuffix(".dist-info").partition("-")
        super().__init__(canonical(name), version)
        self._fs = fs
        self.folder = folder

    @cached_property
    def installer(self) -> str:
        return self.installed_by if self.installed_by in ("uv", "conda") else "pip"

    @cached_property
    def installed_by(self) -> str:
        recorded = self._fs.text(f"{self.folder}/INSTALLER").strip().partition(" ")[0]  # Poetry adds its version
        return _WHEEL_INSTALLERS.get(recorded.lower(), "pip")

    @cached_property
    def libraries(self) -> dict[str, RecordedFile]:
        text = self.listing
        lines = [_line_around(text, suffix.start()) for suffix in _SUFFIX.finditer(text)]
        return self._rows(lines, libraries_only=True)

    @cached_property
    def files(self) -> dict[str, RecordedFile]:
        return self._rows(self.listing.splitlines(), libraries_only=False)

    @cached_property
    def requirements(self) -> list[str]:
        headers = self._fs.text(f"{self.folder}/METADATA").replace("\r\n", "\n").partition("\n\n")[0]
        return re.findall(r"^Requires-Dist: *(.+)", headers, re.M)

    @cached_property
    def source(self) -> str:
        return str(_json_object(self._fs.text(f"{self.folder}/direct_url.json")).get("url", ""))

    @cached_property
    def listing(self) -> str:
        return self._fs.verbatim_text(f"{self.folder}/RECORD")  # its megabytes of CRLF are slow to translate

    def _rows(self, lines: list[str], libraries_only: bool) -> dict[str, RecordedFile]:
        site = posixpath.dirname(self.folder)
        rows = [row for row in (line.rsplit(",", 2) for line in lines) if len(row) == 3]
        return {
            posixpath.normpath(posixpath.join(site, path.strip('"'))): RecordedFile(digest, _number(size))
            for path, digest, size in rows
            if not libraries_only or is_library_name(path.strip('"'))
        }


class CondaPackage(Package):
    def __init__(self, fs: FileSystem, prefix: str, record: str) -> None:
        name, version, self.build = record.removesuffix(".json").rsplit("-", 2)
        super().__init__(name, version, "conda")
        self._fs = fs
        self._prefix = prefix
        self._path = f"{prefix}/conda-meta/{record}"

    @cached_property
    def libraries(self) -> dict[str, RecordedFile]:
        details = self._record.get("paths_data")
        rows = details.get("paths") if isinstance(details, dict) else None
        files = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
        # The size of a link or of a file that had its prefix rewritten says nothing about the installed one.
        plain = [row for row in files if row.get("path_type") == "hardlink" and "prefix_placeholder" not in row]
        sizes = {str(row.get("_path")): _number(str(row.get("size_in_bytes"))) for row in plain}
        libraries = filter(is_library_name, self._strings("files"))
        return {f"{self._prefix}/{path}": RecordedFile("", sizes.get(path)) for path in libraries}

    @property
    def requirements(self) -> list[str]:
        return self._strings("depends")

    @property
    def source(self) -> str:
        address = str(self._record.get("url") or "").rpartition("/")[0] or str(self._record.get("channel") or "")
        channel = _SECRETS.sub("", re.sub(r"/(linux-\w+|noarch)/?$", "", address))
        if re.fullmatch(r"(https?://repo\.(anaconda\.com|continuum\.io)/)?pkgs/\w+", channel):
            return "defaults"
        return "" if channel == "<unknown>" else re.sub(r"^https?://conda\.anaconda\.org/", "", channel)

    def _strings(self, key: str) -> list[str]:
        values = self._record.get(key)
        return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []

    @cached_property
    def listing(self) -> str:
        return self._fs.text(self._path)

    @cached_property
    def _record(self) -> dict[str, Any]:
        return _json_object(self.listing)


class Packages:
    def __init__(self, fs: FileSystem, environment: Environment | None) -> None:
        self._fs = fs
        self._environment = environment
        self._owners: dict[str, list[Package]] = {}

    @cached_property
    def conda(self) -> list[CondaPackage]:
        prefix = self._environment.prefix if self._environment else None
        names = self._fs.names(f"{prefix}/conda-meta") if prefix else []
        return [CondaPackage(self._fs, prefix or "", name) for name in names if re.fullmatch(r".+-.+-.+\.json", name)]

    @cached_property
    def wheels(self) -> list[WheelPackage]:
        sites = self._environment.site_folders if self._environment else ()
        return [WheelPackage(self._fs, folder) for site in sites for folder in self._fs.glob(site, "*.dist-info")]

    @property
    def installed(self) -> list[Package]:
        return [*self.conda, *self.wheels]

    def named(self, name: str) -> Package | None:
        return next((package for package in self.installed if package.name == name), None)

    @cached_property
    def conda_pins(self) -> list[Bound]:
        """The user's own, which conda's solver keeps to."""
        text = self._fs.text(f"{self._environment.prefix}/conda-meta/pinned") if self._environment else ""
        return list(filter(None, map(Bound.parse, text.splitlines())))

    def bounds_on(self, name: str) -> list[Bound]:
        """What the installed packages and the user's pins require of a package here."""
        return [bound for bound in self.all_bounds_on(name) if bound.holds_here]

    def all_bounds_on(self, name: str) -> list[Bound]:
        """Also those for other systems and Pythons, which a project's lock has to meet."""
        version = self._environment.version if self._environment else ""
        bounds = [
            Bound.parse(line, package.name)
            for package in self.installed
            if package.installer != "conda" or isinstance(package, CondaPackage)
            for line in package.requirements
            if name in canonical(line)
        ]
        named = (bound for bound in (*self.conda_pins, *bounds) if bound and canonical(bound.name) == name)
        return [bound._replace(holds_here=bound.applies(version)) for bound in named]

    def owners(self, path: str) -> list[Package]:
        """Every package that lists this library, whether or not the file is still there."""
        if path not in self._owners:
            candidates = [package for package in self.installed if posixpath.basename(path) in package.library_names]
            found = [package for package in candidates if self.recorded(package, path)]
            self._owners[path] = [package for package in found if not self.came_with_conda(package)] or found
        return self._owners[path]

    def owner(self, path: str) -> Package | None:
        return next(iter(self.owners(path)), None) or self._system_owner(path)

    def recorded(self, package: Package, path: str) -> RecordedFile | None:
        folder, name = posixpath.split(path)
        rows = ((*listed.rpartition("/"), row) for listed, row in package.libraries.items())
        return next((row for at, _, file, row in rows if file == name and self._same_folder(at, folder)), None)

    def lost(self, name: str) -> tuple[Package, str] | None:
        """The package that installed a library of this name which is no longer there, and its path."""
        for package in self.installed:
            for path in package.libraries if name in package.library_names else ():
                if path.endswith(f"/{name}") and not self._fs.has_entry(path):
                    return package, path
        return None

    def lost_in(self, folder: str) -> list[str]:
        """The libraries that were installed under this folder and are no longer there."""
        recorded = (path for package in self.installed for path in package.libraries)
        return [path for path in recorded if path.startswith(f"{folder}/") and not self._fs.has_entry(path)]

    def _same_folder(self, candidate: str, other: str) -> bool:
        try:
            return self._fs.realpath(candidate) == self._fs.realpath(other)
        except OSError:
            return False

    def came_with_conda(self, package: Package) -> bool:
        """conda ships the wheel metadata of what it installs, which is no second owner."""
        if not isinstance(package, WheelPackage) or not self.conda:
            return False
        folder = posixpath.basename(package.folder)
        return package.installer == "conda" or any(folder in other.listing for other in self.conda)

    def _system_owner(self, path: str) -> Package | None:
        if not path.startswith(("/usr/lib", "/lib", "/opt/intel")):
            return None
        line = path.removeprefix("/usr") + "\n"
        for listing in self._likeliest_first(self._fs.glob("/var/lib/dpkg/info", "*.list"), path):
            if line in self._fs.text(listing):
                name = posixpath.basename(listing).removesuffix(".list").partition(":")[0]
                entry = self._fs.text("/var/lib/dpkg/status").partition(f"Package: {name}\n")[2]
                return Package(name, entry.partition("\nVersion: ")[2].partition("\n")[0], "apt")
        for entry in self._fs.text("/lib/apk/db/installed").split("\n\n"):
            fields = dict(re.findall(r"^([PV]):(.*)", entry, re.M))
            if f"\nR:{posixpath.basename(path)}\n" in entry + "\n" and len(fields) == 2:
                return Package(fields["P"], fields["V"], "apk")
        return None

    @staticmethod
    def _likeliest_first(listings: list[str], path: str) -> list[str]:
        stem = posixpath.basename(path)[:6]
        return sorted(listings, key=lambda listing: stem not in listing)


def is_library_name(name: str) -> bool:
    return name.endswith(".so") or bool(re.search(r"\.so(\.\d+\w*)+$", name))


def _line_around(text: str, index: int) -> str:
    end = text.find("\n", index)
    return text[text.rfind("\n", 0, index) + 1 : end if end >= 0 else None].rstrip("\r")


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
