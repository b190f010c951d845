"""`MKLROOT`, `MKLINC`, `USE_INTEL_PATH` or a flag names a folder that does not hold MKL.

The install was removed or upgraded, or the path is from before oneAPI, which moved MKL from `/opt/intel/mkl` to
`/opt/intel/oneapi/mkl/latest` and later dropped `lib/intel64`. Builds seldom check the folder, so the error is a
missing `mkl.h` or `cannot find -lmkl_rt`.

Point the setting at an install that is there.
"""

from mkldoctor.actions import Run
from mkldoctor.facts.build import Absent, Kit, Pointer
from mkldoctor.facts.messages import HeaderNotFound, LinkLibrariesNotFound, Message
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import kits, origins, unseen
from mkldoctor.rules.remedies.edits import Edit, adding, change

rule = Rule(__name__)


@rule.on(Absent)
def points_elsewhere(fact: Absent) -> Finding | None:
    pointer, found = fact.pointer, origins.holding(fact)
    if not pointer or (not found and any(kit.lib and kit.root == pointer.root for kit in fact.kits)):
        return None
    state = f"holds no {'MKL headers' if fact.header else 'MKL libraries'}" if pointer.exists else "does not exist"
    names = " and ".join(dict.fromkeys(setting.name for setting in pointer.given_by))
    is_unset = bool(pointer.given_by) and not pointer.root
    cause = f"{names or 'the line'} leads to {pointer.folder}, which {state}"
    fixes = [_point(fact, pointer, kit, Edit()) for kit in found[:2]]
    if not found:
        version = next((kit.version for kit in fact.kits), None)
        offered, install = kits.offer(fact.build.setup, version)
        fixes = [offered and _point(fact, pointer, offered, install)]
    if fact.build.is_only_a_shell and not found:
        unset = Edit(values={one: None for one in pointer.given_by if one.value.rstrip("/") == pointer.root})
        fixes.insert(0, change(fact.build, "forget it, if nothing here is built with MKL", unset))
    return rule.finding(
        fact,
        f"{origins.failure(fact)}: {f'{names} is not set, so the line names {pointer.folder}' if is_unset else cause}",
        evidence=[
            origins.wanted_by(fact),
            *(f"{setting} is {setting.value}" for setting in pointer.given_by if setting.value),
            *(f"✓ {kit.include if fact.header else kit.lib} holds {kit.title}" for kit in found[:2]),
        ],
        fixes=fixes if any(fixes) else [fix(f"install MKL, and point {names or 'the flag'} at it")],
        cautions=[origins.NO_OTHER_HEADERS] if fact.header else [origins.NO_LOADER_PATH],
        likelihood=70,
    )


@rule.on(LinkLibrariesNotFound)
def pasted_libraries(fact: LinkLibrariesNotFound) -> Finding | None:
    is_mkl = any("mkl_" in name for name in fact.names)
    return _moved(fact, next((name for name in fact.names if "/" in name), None)) if is_mkl else None


@rule.on(HeaderNotFound)
def pasted_header(fact: HeaderNotFound) -> Finding | None:
    return _moved(fact, None) if fact.header.rpartition("/")[2].startswith(("mkl.", "mkl_")) else None


def _moved(fact: Message, file: str | None) -> Finding:
    old = file or next((path for path in fact.clues.paths if "/intel/" in path and "/oneapi/" not in path), None)
    return rule.finding(
        fact,
        f"the build looks for MKL in a folder that does not hold it{f': {old}' if old else ''}",
        evidence=[
            "oneAPI moved MKL to /opt/intel/oneapi/mkl/latest, and from 2024 its libraries are in lib, not "
            "lib/intel64.",
            unseen.tell('ls "$MKLROOT/include/mkl.h"', "fails, or the build uses another folder than MKLROOT"),
        ],
        fixes=[
            fix(
                "set MKLROOT to the install that is there, and configure again (CMake caches the old path)",
                Run(". /opt/intel/oneapi/setvars.sh"),
            )
        ],
        likelihood=65 if old else 30,
    )


def _point(fact: Absent, pointer: Pointer, kit: Kit, edit: Edit) -> Fix | None:
    build, link = fact.build, fact.link
    summary = f"{'install' if edit.before else 'use'} {kit.title}, in {kit.root}"
    unfound = [one for one in link.of_family("mkl") if not one.path]
    edit += kits.pointing(link, kit, pointer)
    if build.command:
        edit += kits.by_file_name(kit, unfound)
        if kit.lib and unfound and not link.line.run_folders:
            edit += adding(*kits.run_path(link, kit.lib))
    elif not build.is_only_a_shell:
        edit += kits.plain_names(kit, [one for one in unfound if not one.is_archive])
        if not kit.file("libmkl_core", static=True):  # MXNet links the archives unless told not to
            edit += Edit(values={one: "NONE" for one in build.settings if one.name == "USE_STATIC_MKL"})
        if not pointer.given_by:  # the folder is in the project's own files, so add to it
            edit += kits.beyond_root(link, kit, None, bool(fact.header))
        elif pointer.root != pointer.folder:
            edit += kits.beyond_root(link, kit, pointer, bool(fact.header))
    return change(build, summary, edit)
