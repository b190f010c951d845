"""Look at a machine and its environment, and say what was seen in the words of the snapshot's format."""

from __future__ import annotations

import os
import posixpath
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.actions.variables import SetVariable
from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import ElfError
from mkldoctor.elf.notes import build_id
from mkldoctor.errors import InputError, reason_of
from mkldoctor.finding import Finding, Report, Unknown, merged
from mkldoctor.formats.credentials import is_secret
from mkldoctor.load.check import LoadCheck, environment_request
from mkldoctor.load.coverage import environment_header, image_coverage
from mkldoctor.load.roots import Root
from mkldoctor.load.simulate import Simulation
from mkldoctor.loader.libc import Libc, read_libc
from mkldoctor.loader.outcomes import Loaded, NotFound, Route, Step, Unloadable
from mkldoctor.pipeline import judge
from mkldoctor.report.json import finding_json, report_json
from mkldoctor.report.json_sections import Json
from mkldoctor.runtime.cpu_quota import allowances, cpu_limit
from mkldoctor.snapshot.fields import Fields
from mkldoctor.snapshot.model import FORMAT_VERSION, RecordedFinding, RecordedShadow
from mkldoctor.snapshot.reading import read_finding
from mkldoctor.snapshot.shadows import shadows
from mkldoctor.snapshot.variables import is_recorded
from mkldoctor.target import Package, Target
from mkldoctor.target.packages import is_library_name
from mkldoctor.version import __version__

_LIMITS = {"stack": resource.RLIMIT_STACK, "address space": resource.RLIMIT_AS, "processes": resource.RLIMIT_NPROC}
_VECTOR_FLAGS = ("sse", "ssse", "avx", "amx", "fma", "f16c", "asimd", "sve", "bf16", "i8mm")
_NOT_FOLLOWED = "the entry point is no binary, so what it sets and starts is left out; `check --root` follows it"


class _Request(NamedTuple):
    name: str
    path: str  # empty if it is not found
    requester: Loaded | None
    route: Route | None


class Inspection:
    """One check of an environment and some programs, from which a snapshot is made. Raises InputError."""

    def __init__(self, target: Target, programs: Sequence[str] = ()) -> None:
        request, unknown = environment_request(target)
        named = [_binary_at(target, given) for given in programs]
        if not named and (started := _started_by_image(target)):
            if target.binaries.get(started):
                named = [started]
            else:
                unknown += (Unknown(started, _NOT_FOLLOWED),)
        if named and not target.choice:  # that there is no Python is then no gap
            unknown = ()
        self.target = target
        self.check = LoadCheck(target, request._replace(named=named))
        self.describer = self.check.scan.describer
        parts = [environment_header(target), Report(unknown=unknown), self.check.report()]
        self.report = merged(parts).covering(*image_coverage(target))
        self.packages = _distinct_packages(target)
        self._scanned = request.scanned

    def document(self) -> Json:
        """The check's JSON report without a command in it, and all that a comparison needs beside it."""
        target, runs = self.target, self.check.scan.runs
        findings = [replace(found.without_check_commands(), fixes=(), cautions=()) for found in self.report.findings]
        requests = [list(_requests(self.describer, run)) for run in runs]
        return {
            "snapshot": FORMAT_VERSION,
            "written_by": f"mkldoctor {__version__}",
            "written_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "host": "" if target.is_image else host_name(),
            **report_json(replace(self.report, findings=tuple(findings))),
            # A notice may share its key with an error, which comes first.
            "involved": {finding.key: _involved_in(finding) for finding in reversed(self.report.findings)},
            "machine": _machine(self.describer, runs),
            "variables": _variables(target),
            "installers": _installers(self.describer),
            "packages": [_package(package) for package in self.packages.values()],
            "shadows": [_shadow(shadow) for shadow in shadows(target)],
            "files": [_file(self.describer, path) for path in self._files(requests)],
            "importers": list(_importers(self.describer, runs, requests)),
        }

    def findings_on(self, changed: Target) -> list[RecordedFinding]:
        """Those that the same check has once a fix is applied in the model."""
        findings = judge(self.check.collected_on(changed)).findings
        return [read_finding(Fields(finding_json(found)), Fields(_involved_in(found))) for found in findings]

    def _files(self, requests: Iterable[Iterable[_Request]]) -> list[str]:
        describer = self.describer
        loaded = {request.path for own in requests for request in own if request.path}
        present = (path for path in self._scanned if _is_worth_recording(describer, path))
        involved = (place.path for finding in self.report.findings for place in finding.locations[:20])
        return sorted(filter(self.target.fs.is_file, set(map(describer.tidy, {*loaded, *present, *involved}))))


def host_name() -> str:
    return os.uname().nodename


def _binary_at(target: Target, given: str) -> str:
    path = target.absolute(given)
    try:
        if target.fs.exists(path) and not target.fs.is_file(path):
            raise InputError(given, "not a program or a library; name an environment with --python")
        target.binaries.read(path)
    except OSError as error:
        raise InputError(given, reason_of(error)) from None
    except ElfError as error:
        raise InputError(given, str(error)) from None
    return path


def _started_by_image(target: Target) -> str | None:
    if not (target.image and target.image.config.command):
        return None
    word = target.image.config.command[0]
    return target.absolute(word) if "/" in word else target.which(word) or word


def _involved_in(finding: Finding) -> dict[str, list[str]]:
    """The libraries that it is about, and the variables and packages that its fixes would change."""
    actions = [action for fix in finding.fixes for action in fix.actions]
    installed = (pin.name for action in actions if isinstance(action, Install) for pin in action.pins)
    removed = (name for action in actions if isinstance(action, Uninstall) for name in action.names)
    return {
        "libraries": sorted(set(filter(is_library_name, finding.names))),
        "variables": sorted({action.name for action in actions if isinstance(action, SetVariable)}),
        "packages": sorted({*installed, *removed}),
    }


def _machine(describer: Describer, runs: Sequence[Simulation]) -> Json:
    target, cpu = describer.target, describer.target.cpu
    libc = runs[0].process.search.libc if runs else _system_libc(target)
    flags = sorted(flag for flag in cpu.flags if flag.startswith(_VECTOR_FLAGS))
    # An image gets its CPUs and its limits only when it is run.
    limits = {} if target.is_image else {name: resource.getrlimit(limit)[0] for name, limit in _LIMITS.items()}
    return {
        "distribution": describer.setup.distribution or "",
        "libc": str(libc or ""),
        "cpu": {"vendor": cpu.vendor, "model": cpu.model, "flags": flags},
        "cpus": None if target.is_image else _usable_cpus(target),
        "limits": {name: None if soft == resource.RLIM_INFINITY else soft for name, soft in limits.items()},
    }


def _usable_cpus(target: Target) -> int:
    return cpu_limit(len(os.sched_getaffinity(0)), allowances(target.fs, target.variables)).cpus


def _system_libc(target: Target) -> Libc | None:
    shell = target.binaries.get("/bin/sh")
    return read_libc(target, shell.interpreter, shell.architecture) if shell and shell.interpreter else None


def _variables(target: Target) -> dict[str, str]:
    variables = sorted(target.variables.items())
    return {name: value for name, value in variables if is_recorded(name) and not is_secret(name, value)}


def _installers(describer: Describer) -> Json:
    setup, project = describer.setup, describer.target.project
    tool = setup.installer and setup.installer.project

    def name_of(installer: Installer | None) -> str:
        if not installer or installer.refuses:
            return ""
        return posixpath.basename(installer.program[0]) if installer.kind == "conda" else installer.kind

    return {
        "pypi": name_of(setup.pip),
        "conda": name_of(setup.conda),
        "channel": setup.conda.source[-1] if setup.conda and setup.conda.source else "",
        "project": tool.name if tool else "",
        "manifest": (project.manifest or "") if tool and project else "",
        "project_environment": (tool.environment or "") if tool else "",
    }


def _distinct_packages(target: Target) -> dict[str, Package]:
    """By name. Where pip has installed over conda, the files are pip's; of several wheels, Python imports the first."""
    packages = target.packages
    wheels = [wheel for wheel in reversed(packages.wheels) if not packages.came_with_conda(wheel)]
    return dict(sorted({package.name: package for package in (*packages.conda, *wheels)}.items()))


def _package(package: Package) -> Json:
    if not package.build:
        return {"name": package.name, "version": package.version, "registry": "pypi"}
    return {"name": package.name, "version": package.version, "registry": "conda", "build": package.build}


def _shadow(shadow: RecordedShadow) -> Json:
    return {"name": shadow.name, "entry": shadow.entry, "found_through": shadow.found_through}


def _file(describer: Describer, path: str) -> Json:
    library, binary = describer.library(path), describer.target.binaries.get(path)
    identity = ""
    with suppress(ElfError):
        identity = build_id(binary.image) if binary and binary.image else ""
    return {
        "path": path,
        "product": library.product.key if library.product else "",
        "version": library.version or "",
        "package": library.owner.pin.name if library.owner else "",
        "size": describer.target.fs.stat(path).st_size,
        "build_id": identity,
        "altered": library.altered,
    }


def _importers(describer: Describer, runs: Sequence[Simulation], requests: Sequence[list[_Request]]) -> Iterator[Json]:
    """`requests` are those of each run."""
    roots: dict[str, Root] = {}
    failures: Counter[str] = Counter()
    loads: defaultdict[str, dict[str, _Request]] = defaultdict(dict)
    for run, own in zip(runs, requests, strict=True):
        name = _importer_name(run.root)
        roots.setdefault(name, run.root)
        failures[name] += bool(run.failures)
        for request in own:
            earlier = loads[name].get(stem(request.name))
            if not earlier or not earlier.path:  # an optional module may miss what the others find
                loads[name][stem(request.name)] = request
    for name in sorted(loads):
        package = describer.package(roots[name].file)
        yield {
            "name": name,
            "package": package.name if package else "",
            "failures": failures[name],
            "loads": [_load(describer, request) for request in loads[name].values()],
        }


def _importer_name(root: Root) -> str:
    return posixpath.basename(root.package) if root.package else (root.module or stem(root.file))


def _requests(describer: Describer, run: Simulation) -> Iterator[_Request]:
    """For each library that matters, that a variable supplies, or that cannot be loaded."""
    for loaded in run.process.loaded.values():
        if loaded.route.step in (Step.PRELOAD, Step.LIBRARY_PATH) or _is_worth_recording(describer, loaded.path):
            yield _Request(loaded.name, loaded.path, loaded.requester, loaded.route)
    for failure in run.failures:
        if isinstance(failure, Unloadable):
            yield _Request(failure.name, failure.path, failure.requester, failure.route)
        elif isinstance(failure, NotFound):
            yield _Request(failure.name, "", failure.requester, None)


def _load(describer: Describer, request: _Request) -> Json:
    name, path, requester, route = request
    return {
        "name": posixpath.basename(name),
        "path": path and describer.tidy(path),
        "needed_by": posixpath.basename(requester.path) if requester else "",
        "found_through": route.step.value if route else "",
        "entry": route.entry if route else "",
    }


def _is_worth_recording(describer: Describer, path: str) -> bool:
    """glibc's many files go by its version."""
    product = describer.product(path) if path.rpartition("/")[2].startswith("lib") else None
    return product is not None and product.key != "glibc"
