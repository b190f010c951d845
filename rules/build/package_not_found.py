"""CMake, Meson or a configure script looked for MKL, oneDNN, BLAS or OpenMP and did not find it.

`find_package(MKL)` needs `MKLConfig.cmake`, which comes with oneMKL 2021.3 and later (`mkl-devel`), and not with
Debian's and Ubuntu's MKL 2020. `find_library` does not see pip's `libmkl_rt.so.2`, for want of the plain name. A line
that starts with `-- Could NOT find` is only a status: the build goes on without the library.

Give the build the folder, or install the development package.
"""

from mkldoctor.actions import Run
from mkldoctor.facts.build import Kit, Setting, Unconfigured
from mkldoctor.facts.messages import PackageNotFound
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import development, kits, unseen
from mkldoctor.rules.remedies.edits import Edit, change
from mkldoctor.text import listed, quote

rule = Rule(__name__)
_HINTS = {"pkg-config": "PKG_CONFIG_PATH", "meson": "PKG_CONFIG_PATH", "cmake": "CMAKE_PREFIX_PATH"}


@rule.on(Unconfigured)
def in_the_cache(fact: Unconfigured) -> Finding:
    kit, install = next((kit for kit in fact.kits if kit.include and kit.lib), None), Edit()
    if not kit:
        kit, install = kits.offer(fact.build.setup, next((one.version for one in fact.kits), None))
    values = {entry: path for entry, wanted in fact.entries.items() if kit and (path := _path(kit, wanted))}
    if kit and (entry := next((one for one in fact.entries if one.name.startswith("BLAS_")), None)):
        values |= _for_find_blas(entry, kit)
    asked = fact.asked_by
    off = Edit(values={asked: "OFF"}) if asked and asked.name.endswith("_MKL") else None
    edit = install + Edit(values=values) + (kits.threading_for(fact.build, fact.link) if fact.link else Edit())
    failure = f"{fact.link.name} will not link" if fact.link else "configuring stopped"
    return rule.finding(
        fact,
        f"{failure}: CMake did not find MKL, for {listed([entry.name for entry in fact.entries])}",
        evidence=[
            *(f"{entry} is {entry.value}" for entry in list(fact.entries)[:3]),
            asked and f"{asked} is {asked.value}, which asks for MKL",
            f"✓ {kit.root} holds {kit.title}" if kit and not install.before else None,
            "find_library does not see a library that has only a versioned name"
            if kit and not (kit.file(kit.main) or ".so").endswith(".so")
            else None,
        ],
        fixes=[
            kit and change(fact.build, f"{'install and ' * bool(install.before)}use {kit.title}", edit),
            change(fact.build, "go back to the default, without MKL", off),
        ],
    )


@rule.on(PackageNotFound)
def pasted(fact: PackageNotFound) -> Finding:
    name, is_mkl = fact.package, fact.package == "MKL"
    installs = unseen.install(fact.clues, development.packages_for(name)[1], system_first=not is_mkl)
    if fact.wants_config and is_mkl:  # the system's package is too old to have the file
        installs = [one for one in installs if "libmkl-dev" not in one.summary]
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
            None if fact.is_fatal else f"If the build failed, the cause is further down. To have {name} used:",
        ],
        fixes=[
            fix(
                "if oneAPI is installed, have it set MKLROOT and the search paths",
                Run(". /opt/intel/oneapi/setvars.sh"),
            )
            if is_mkl and not fact.setup.prefix
            else None,
            *(_and_tell(fact, install) for install in installs[:2]),
            fix("choose another BLAS among the project's options") if is_mkl else None,
        ],
        severity="error" if fact.is_fatal else "info",
    )


def _path(kit: Kit, wanted: str) -> str | None:
    return {"include": kit.include, "config": f"{kit.root}/lib/cmake/mkl"}.get(wanted) or kit.file(wanted)


def _for_find_blas(entry: Setting, kit: Kit) -> dict[Setting, str]:
    """FindBLAS stops at the first layer that it misses, so the cache names only that one."""
    layers = ("sequential", "intel_thread", "gnu_thread", "core")
    paths = {f"BLAS_mkl_{layer}_LIBRARY": kit.file(f"libmkl_{layer}") or ".so" for layer in layers}
    unseen_by_cmake = {name: path for name, path in paths.items() if not path.endswith((".so", ".a"))}
    options = {"CMAKE_LIBRARY_PATH": kit.lib or "", **unseen_by_cmake}
    return {entry._replace(name=name, value=""): value for name, value in options.items()}


def _and_tell(fact: PackageNotFound, install: Fix) -> Fix:
    """A build does not look inside an environment by itself."""
    if " with " not in install.summary:
        return install
    prefix = "$CONDA_PREFIX" if install.summary.endswith("conda") else "$(python3 -c 'import sys; print(sys.prefix)')"
    variable = _HINTS.get(fact.tool, "MKLROOT" if fact.package == "MKL" else "CMAKE_PREFIX_PATH")
    folder = "/lib/pkgconfig" * variable.startswith("PKG")
    value = quote(fact.setup.prefix + folder) if fact.setup.prefix else f'"{prefix}{folder}"'
    return fix(f"{install.summary}, and say where it is", *install.actions, Run(f"export {variable}={value}"))
