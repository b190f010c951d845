"""`MKLROOT`, `MKLINC`, `USE_INTEL_PATH` or a flag names a folder that does not hold MKL.

The install was removed or upgraded, or the path is from before oneAPI, which moved MKL from `/opt/intel/mkl` to
`/opt/intel/oneapi/mkl/latest` and later dropped `lib/intel64`. Builds seldom check the folder, so the error is a
missing `mkl.h` or `cannot find -lmkl_rt`.

Point the setting at an install that is there.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MissingBuildFiles, MklFolderHint
from mkldoctor.build.model import Sdk
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.compiler import HeaderNotFound
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding, change

rule = Rule(__name__)


@rule.on(MissingBuildFiles)
def points_elsewhere(fact: MissingBuildFiles) -> Finding | None:
    hint, found = fact.hint, build_evidence.holding(fact)
    if not hint or (not found and any(sdk.lib and sdk.root == hint.root for sdk in fact.sdks)):
        return None
    state = f"holds no {'MKL headers' if fact.header else 'MKL libraries'}" if hint.exists else "does not exist"
    names = " and ".join(dict.fromkeys(setting.name for setting in hint.given_by))
    is_unset = bool(hint.given_by) and not hint.root
    cause = f"{names or 'the line'} leads to {hint.folder}, which {state}"
    if is_unset:
        cause = f"{names} is not set, so the line names {hint.folder}"
    fixes = [_point(fact, hint, sdk, BuildEdit()) for sdk in found[:2]]
    if not found:
        version = next((sdk.version for sdk in fact.sdks), None)
        offered, install = sdks.offer(fact.build.setup, version)
        fixes = [offered and _point(fact, hint, offered, install)]
    if fact.build.is_only_a_shell and not found:
        unset = BuildEdit(values={setting: None for setting in hint.given_by if setting.value.rstrip("/") == hint.root})
        fixes.insert(0, change(fact.build, "forget it, if nothing here is built with MKL", unset))
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: {cause}",
        evidence=[
            build_evidence.wanted_by(fact),
            *(f"{setting} is {setting.value}" for setting in hint.given_by if setting.value),
            *(Evidence.right(f"{sdk.include if fact.header else sdk.lib} holds {sdk.title}") for sdk in found[:2]),
        ],
        fixes=fixes if any(fixes) else [fix(f"install MKL, and point {names or 'the flag'} at it")],
        cautions=[cautions.NO_OTHER_HEADERS] if fact.header else [cautions.NO_LOADER_PATH],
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
            Evidence.check_by('ls "$MKLROOT/include/mkl.h"', "fails, or the build uses another folder than MKLROOT"),
        ],
        fixes=[
            fix(
                "set MKLROOT to the install that is there, and configure again (CMake caches the old path)",
                variables.SETVARS,
            )
        ],
        likelihood=Likelihood.HIGH if old else Likelihood.LOW,
    )


def _point(fact: MissingBuildFiles, hint: MklFolderHint, sdk: Sdk, edit: BuildEdit) -> Fix | None:
    build, link = fact.build, fact.link
    summary = f"{'install' if edit.before else 'use'} {sdk.title}, in {sdk.root}"
    unfound = [library for library in link.of_family("mkl") if not library.path]
    edit += sdks.pointing(link, sdk, hint)
    if build.command:
        edit += sdks.by_file_name(sdk, unfound)
        if sdk.lib and unfound and not link.line.run_folders:
            edit += adding(*sdks.run_path(link, sdk.lib))
    elif not build.is_only_a_shell:
        edit += sdks.plain_names(sdk, [library for library in unfound if not library.is_archive])
        if not sdk.file(mkl.CORE, static=True):  # MXNet links the archives unless told not to
            edit += BuildEdit(
                values={setting: "NONE" for setting in build.settings if setting.name == "USE_STATIC_MKL"}
            )
        if not hint.given_by:  # the folder is in the project's own files, so add to it
            edit += sdks.beyond_root(link, sdk, None, bool(fact.header))
        elif hint.root != hint.folder:
            edit += sdks.beyond_root(link, sdk, hint, bool(fact.header))
    return change(build, summary, edit)
