"""CMake, Meson or a configure script looked for MKL, oneDNN, BLAS or OpenMP and did not find it.

`find_package(MKL)` needs `MKLConfig.cmake`, which comes with oneMKL 2021.3 and later (`mkl-devel`), and not with
Debian's and Ubuntu's MKL 2020. `find_library` does not see pip's `libmkl_rt.so.2`, for want of the plain name. A line
that starts with `-- Could NOT find` is only a status: the build goes on without the library.

A tree that went on without a BLAS builds, and its linear algebra is slow or missing.

Give the build the folder, or install the development package.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mkldoctor.actions.computed_variables import ComputeVariable
from mkldoctor.actions.packages import Install
from mkldoctor.atlas import mkl
from mkldoctor.atlas.packages import development_packages
from mkldoctor.build.configure_facts import BlasNotConfigured
from mkldoctor.build.model import BuildSetting, Sdk, title_of
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.logs.messages.configure import PackageNotFound
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import configure_options, installs, own_options, sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import listed

rule = Rule(__name__)
_HINTS = {"pkg-config": "PKG_CONFIG_PATH", "meson": "PKG_CONFIG_PATH", "cmake": "CMAKE_PREFIX_PATH"}


@rule.on(BlasNotConfigured)
def in_the_tree(fact: BlasNotConfigured) -> Finding:
    search, asked = fact.search, fact.asked_by
    usable = [sdk for sdk in fact.sdks if sdk.lib and (sdk.include or not _needs_headers(fact, sdk))]
    uses = {sdk: fix for sdk in usable if (fix := _use(fact, sdk))}
    off = BuildEdit(values={asked: "OFF"}) if asked and asked.name.endswith("_MKL") else None
    return rule.finding(
        fact,
        _headline(fact),
        evidence=[
            asked and f"{asked} is {asked.value}",
            *(f"{entry} is {entry.value}" for entry in _telling(search.entries)),
            f"pkg-config does not know {listed(search.packages)}" if search.packages else None,
            f"no link found {listed(search.libraries)}" if search.libraries and not search.entries else None,
            *(line for sdk in list(uses)[:1] for line in _about(fact, sdk)),
            "CMake does not record its error: if that names something else, mend it first."
            if fact.confidence == "likely"
            else None,
        ],
        fixes=[
            *(list(uses.values())[:2] or _installs(fact)),
            change(fact.build, "go back to the default, without MKL", off),
        ],
    )


@rule.on(PackageNotFound)
def pasted(fact: PackageNotFound) -> Finding:
    name, is_mkl = fact.package, fact.package == "MKL"
    choices = installs.choices(fact.setup, development_packages(name), system_first=not is_mkl)
    if fact.wants_config and is_mkl:  # the system's package is too old to have the file
        choices = [install for install in choices if not install.installer.is_system]
    return rule.finding(
        fact,
        f"{fact.tool} did not find {name}: its development files are not installed, or the build was not told where"
        if fact.is_fatal
        else f"only a status line: {fact.tool} did not find {name}, and goes on without it",
        evidence=[
            "MKLConfig.cmake is in lib/cmake/mkl of oneMKL 2021.3 and later (set MKL_DIR to it); Debian's and Ubuntu's "
            "MKL 2020 has none."
            if fact.wants_config and is_mkl
            else None,
            "If it is installed, the test program did not link: the configure log has that error."
            if fact.is_fatal and name in ("BLAS", "LAPACK")
            else None,
            build_evidence.blas_elsewhere(fact) if name in ("BLAS", "LAPACK") else None,
            None if fact.is_fatal else f"If the build failed, the cause is further down. To have {name} used:",
        ],
        fixes=[
            fix(
                "if oneAPI is installed, have it set MKLROOT and the search paths",
                variables.SETVARS,
            )
            if is_mkl and not fact.setup.prefix
            else None,
            *(_and_tell(fact, install) for install in choices[:2]),
            fix("choose another BLAS among the project's options") if is_mkl else None,
        ],
        severity="error" if fact.is_fatal else "info",
    )


def _headline(fact: BlasNotConfigured) -> str:
    search, tool = fact.search, title_of(fact.tool)
    what = "MKL" if fact.wants_mkl else "a BLAS"
    if fact.lacks_only_headers:
        what = "MKL's headers" if fact.wants_mkl else "the BLAS's headers"
    if fact.lacks_only_headers or fact.spoilt or len(search.entries) == 1:
        what += f", for {listed([entry.name for entry in search.entries])}"
    if fact.spoilt:
        return f"{fact.spoilt.name} will not link: {tool} did not find {what}"
    if fact.has_stopped:
        return f"{tool} stopped: it did not find {what}"
    return f"{tool} did not find {what}, so the build {f'links {fact.instead}' if fact.instead else 'goes without'}"


def _telling(entries: Iterable[BuildSetting]) -> list[BuildSetting]:
    return sorted(entries, key=lambda entry: "lp64" not in entry.name)[:2]


def _needs_headers(fact: BlasNotConfigured, sdk: Sdk) -> bool:
    """MKL's files for CMake and pkg-config come with its headers."""
    wanted = set(fact.search.entries.values())
    return bool(wanted & {"include", "config"} or (sdk.main == mkl.RT and fact.search.packages))


def _about(fact: BlasNotConfigured, sdk: Sdk) -> Iterator[str]:
    yield Evidence.right(f"{sdk.root} holds {sdk.title}")
    if fact.search.libraries and not (sdk.file(sdk.main) or ".so").endswith((".so", ".a")):
        yield "a search by name does not see its libraries, which have only versioned names"
    if fact.search.packages == ("mkl",):
        yield "MKL has no mkl.pc: its files for pkg-config have names such as mkl-dynamic-lp64-seq"


def _use(fact: BlasNotConfigured, sdk: Sdk, install: BuildEdit | None = None) -> Fix | None:
    edit = configure_options.leading_to(fact, sdk)
    if edit and fact.spoilt:
        edit += sdks.threading_for(fact.build, fact.spoilt)
    if install:
        return change(fact.build, f"install and use {sdk.title}", edit and install + edit)
    return change(fact.build, f"use {sdk.title}, in {sdk.root}", edit)


def _installs(fact: BlasNotConfigured) -> list[Fix | None]:
    """The rest of the MKL that is here, or the one that was asked for; or else any BLAS."""
    setup, runtime = fact.build.setup, next((sdk for sdk in fact.sdks if sdk.main == mkl.RT), None)
    if not (fact.wants_mkl or runtime):
        choices = installs.choices(setup, development_packages("openblas"), system_first=True)
        return [installs.described(setup, install).extended(", and configure again") for install in choices[:1]]
    sdk, install = sdks.offer(setup, runtime and runtime.version)
    if not sdk:
        return [fix("install MKL with its development files, set MKLROOT, and configure again")]
    files = tuple(f"{sdk.lib}/pkgconfig/{name}.pc" for name in own_options.PACKAGES)
    return [_use(replace(fact, package_files=files), sdk, install)]


def _and_tell(fact: PackageNotFound, install: Install) -> Fix:
    """A build does not look inside an environment by itself."""
    plain = installs.described(fact.setup, install)
    if install.installer.is_system:
        return plain
    prefix = variables.prefix_of(fact.setup, install.installer)
    name = _HINTS.get(fact.tool, "MKLROOT" if fact.package == "MKL" else "CMAKE_PREFIX_PATH")
    folder = "/lib/pkgconfig" if name == "PKG_CONFIG_PATH" else ""
    return plain.extended(", and say where it is", ComputeVariable(name, (prefix, folder)))
