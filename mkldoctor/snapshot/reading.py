"""From the JSON of a snapshot, or of a report of `check`, to a `Snapshot`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import get_args

from mkldoctor.atlas.packages import MATH_PACKAGE
from mkldoctor.atlas.products import PRODUCTS, stem
from mkldoctor.errors import InputError
from mkldoctor.finding import SEVERITIES, Confidence, Unknown
from mkldoctor.report.json import SCHEMA
from mkldoctor.snapshot.fields import FieldError, Fields
from mkldoctor.snapshot.model import (
    FORMAT_VERSION,
    WHOLE_ENVIRONMENT,
    Importer,
    RecordedEnvironment,
    RecordedFinding,
    RecordedInstallers,
    RecordedLibrary,
    RecordedLoad,
    RecordedMachine,
    RecordedPackage,
    RecordedShadow,
    Snapshot,
)
from mkldoctor.snapshot.variables import is_recorded
from mkldoctor.target.cpu import Cpu

NOT_OURS = "neither a snapshot nor a JSON report of `mkldoctor check`"
_STARTS_AS_OURS = re.compile(r'\s*\{\s*"(snapshot|schema)"')
_PRODUCTS_BY_TITLE = {title: product for product in PRODUCTS.values() for title in product.titles}
_KEYS_OF_OTHER_COMMANDS = ("answered", "install", "usage", "races", "groups", "flags")


def parse_snapshot(text: str, subject: str) -> Snapshot:
    """Raises InputError, about `subject`."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        if not text.strip():
            raise InputError(subject, "an empty file") from None
        reason = "cut short or damaged: take it again" if _STARTS_AS_OURS.match(text) else NOT_OURS
        raise InputError(subject, reason) from None
    return read_snapshot(document, subject)


def read_snapshot(document: object, subject: str) -> Snapshot:
    """Raises InputError, about `subject`."""
    if not isinstance(document, Mapping):
        raise InputError(subject, NOT_OURS)
    is_snapshot = "snapshot" in document
    version, newest = (document["snapshot"], FORMAT_VERSION) if is_snapshot else (document.get("schema"), SCHEMA)
    if type(version) is not int or not (is_snapshot or "findings" in document):
        raise InputError(subject, NOT_OURS)
    if version > newest:
        raise InputError(subject, f"in format {version}, and this mkldoctor reads up to format {newest}: upgrade it")
    fields = Fields(document)
    try:
        return _whole(fields) if is_snapshot else _of_report(fields, subject)
    except FieldError as error:
        raise InputError(subject, f"damaged: {error}") from None


def as_report(snapshot: Snapshot) -> Snapshot:
    """No more than its report would hold, so that it can be compared with one."""
    libraries = {_key(library): library for library in snapshot.listed}
    loads = {
        f"{library.package}/{stem(key)}": RecordedLoad(library.name, key)
        for key, library in libraries.items()
        if not library.is_linked_in
    }
    errors = sum(finding.severity == "error" for finding in snapshot.findings)
    return snapshot._replace(
        machine=None,
        variables={},
        shadows=(),
        libraries=libraries,
        importers={WHOLE_ENVIRONMENT: Importer(WHOLE_ENVIRONMENT, "", errors, loads)},
    )


def read_finding(finding: Fields, involved: Fields) -> RecordedFinding:
    finding.require("rule", "severity", "summary")
    return RecordedFinding(
        rule=finding.text("rule"),
        key=finding.text("key"),
        severity=finding.choice("severity", SEVERITIES, "error"),
        confidence=finding.choice("confidence", get_args(Confidence), "certain"),
        text=(finding.text("summary"), *finding.texts("evidence")),
        paths=tuple(location.text("path") for location in finding.children("locations")),
        names=involved.texts("libraries"),
        variables=involved.texts("variables"),
        packages=involved.texts("packages"),
    )


def _whole(fields: Fields) -> Snapshot:
    fields.require("machine", "variables", "packages", "files", "importers")
    shared = _shared(fields)
    libraries = [*map(_file, fields.children("files")), *(library for library in shared.listed if library.is_linked_in)]
    variables, installers = fields.child("variables"), fields.child("installers")
    return shared._replace(
        host=fields.text("host"),
        installers=RecordedInstallers(*map(installers.text, RecordedInstallers._fields)),
        machine=_machine(fields.child("machine")),
        variables={name: variables.text(name) for name in variables.names() if is_recorded(name)},
        packages={package.name: package for package in map(_package, fields.children("packages"))},
        libraries={_key(library): library for library in libraries},
        importers={importer.name: importer for importer in map(_importer, fields.children("importers"))},
        shadows=tuple(
            RecordedShadow(*map(shadow.text, RecordedShadow._fields)) for shadow in fields.children("shadows")
        ),
    )


def _of_report(fields: Fields, subject: str) -> Snapshot:
    if "environments" in fields:
        raise InputError(subject, "a report on several environments; store one for each")
    holds_something = "libraries" in fields or fields.children("findings")
    if not holds_something or any(key in fields for key in _KEYS_OF_OTHER_COMMANDS):
        raise InputError(subject, "a report, but not that of a `check` of an environment or a program")
    shared = _shared(fields)
    is_conda = bool(shared.environment and shared.environment.kind == "conda")
    packages = _packages_in_report(fields, "conda" if is_conda else "pypi")
    installers = RecordedInstallers(pypi="pip", conda="conda" if is_conda else "")
    return as_report(shared._replace(installers=installers, packages={package.name: package for package in packages}))


def _shared(fields: Fields) -> Snapshot:
    """What a snapshot and a report both hold."""
    fields.require("findings")
    involved = fields.child("involved")
    return Snapshot(
        host="",
        environment=_environment(fields.child("environment")) if "environment" in fields else None,
        installers=RecordedInstallers(),
        machine=None,
        variables={},
        packages={},
        libraries={},
        importers={},
        findings=tuple(read_finding(found, involved.child(found.text("key"))) for found in fields.children("findings")),
        unknown=tuple(
            Unknown(gap.text("subject"), gap.text("reason"), gap.flag("named")) for gap in fields.children("unknown")
        ),
        listed=tuple(_listed_libraries(fields)),
    )


def _listed_libraries(fields: Fields) -> Iterator[RecordedLibrary]:
    for entry in fields.children("libraries"):
        if product := _PRODUCTS_BY_TITLE.get(entry.text("name")):
            path, version, package = map(entry.text, ("path", "version", "package"))
            yield RecordedLibrary(path, product, version, package, is_linked_in=entry.text("kind") == "linked in")


def _packages_in_report(fields: Fields, registry: str) -> Iterator[RecordedPackage]:
    """Those whose version is that of the framework or library that they hold."""
    for entry in fields.children("libraries"):
        name, version = entry.text("package"), entry.text("version")
        is_own_version = entry.text("kind") == "framework" or (MATH_PACKAGE.fullmatch(name) and "onednn" not in name)
        if name and version and is_own_version:
            yield RecordedPackage(name, version, registry=registry)


def _key(library: RecordedLibrary) -> str:
    return f"{library.path}:{library.product.key}" if library.is_linked_in and library.product else library.path


def _environment(fields: Fields) -> RecordedEnvironment:
    kind, prefix, python = map(fields.require("prefix").text, ("kind", "prefix", "version"))
    return RecordedEnvironment(kind, prefix, python, fields.texts("site_folders"))


def _machine(fields: Fields) -> RecordedMachine:
    cpu, limits = fields.child("cpu"), fields.child("limits")
    return RecordedMachine(
        distribution=fields.text("distribution"),
        libc=fields.text("libc"),
        cpu=Cpu(cpu.text("vendor"), cpu.text("model"), frozenset(cpu.texts("flags"))),
        cpus=fields.number("cpus"),
        limits={name: limits.number(name) for name in limits.names()},
    )


def _package(fields: Fields) -> RecordedPackage:
    fields.require("name", "version")
    registry = fields.choice("registry", ("pypi", "conda"), "pypi")
    return RecordedPackage(fields.text("name"), fields.text("version"), fields.text("build"), registry)


def _file(fields: Fields) -> RecordedLibrary:
    return RecordedLibrary(
        path=fields.require("path").text("path"),
        product=PRODUCTS.get(fields.text("product")),
        version=fields.text("version"),
        package=fields.text("package"),
        size=fields.number("size"),
        build_id=fields.text("build_id"),
        is_altered=fields.flag("altered"),
    )


def _importer(fields: Fields) -> Importer:
    loads = (RecordedLoad(*map(load.text, RecordedLoad._fields)) for load in fields.children("loads"))
    return Importer(
        name=fields.require("name").text("name"),
        package=fields.text("package"),
        failures=fields.number("failures") or 0,
        loads={stem(load.name): load for load in loads},
    )
