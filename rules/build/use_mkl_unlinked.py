"""A switch turns MKL's calls on, and nothing links MKL.

`-DUSE_MKL` in `CXXFLAGS`, or oneDNN's private `_DNNL_USE_MKL`, makes the code call `cblas_gemm_s8u8s32` and its kin.
Neither need put MKL on the final link line. A program then fails to link; a shared library links, and loads only with
MKL in `LD_PRELOAD`. CMake copies `CXXFLAGS` into its cache at the first run, so the flag outlives the variable, and
`-DUSE_MKL=0` still counts as on under `#ifdef`.

There are two ways out: turn the switch off, or really link MKL. Either changes single entries of the cache, so the
build tree can stay.
"""

import re

from mkldoctor.build.facts import MacroSwitch, UndefinedSymbols
from mkldoctor.build.model import BuildSetting
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import listed

rule = Rule(__name__)
_NO_PRELOAD = "LD_PRELOAD=libmkl_rt.so only hides the missing link, and cannot help the linker at all."
_CALLED_BY_ONEDNN = re.compile(r"cblas_(gemm_|sgemm_(pack|compute))")


@rule.on(UndefinedSymbols)
def in_the_shell(fact: UndefinedSymbols) -> Finding | None:
    if not (fact.switch and fact.build.is_only_a_shell):
        return None
    opening = f"{fact.switch.word} in {listed([setting.name for setting in fact.switch.given_by])} turns MKL's calls on"
    if fact.link.has_family("mkl"):
        return rule.finding(fact, f"{opening}, so -lmkl_rt must reach the final link line", severity="info")
    sdk = next(iter(fact.sdks), None)
    return rule.finding(
        fact,
        f"{opening}, so the build must also link libmkl_rt" if sdk else f"{opening}, and there is no MKL to link",
        evidence=[
            "Without MKL on the link line, it ends in `undefined reference to cblas_gemm_s8u8s32`.",
            sdk and Evidence.right(f"{sdk.lib} holds {sdk.title}"),
        ],
        fixes=[_turn_off(fact, fact.switch), change(fact.build, *sdks.linking_mkl(fact))],
        severity="info" if sdk else "warning",
    )


@rule.on(UndefinedSymbols)
def in_a_build(fact: UndefinedSymbols) -> Finding | None:
    switch = fact.switch
    if not switch or fact.family == "onednn" or fact.build.is_only_a_shell or fact.link.has_family("mkl"):
        return None
    summary, edit = sdks.linking_mkl(fact)
    ways = [_turn_off(fact, switch), change(fact.build, f"{summary}, so that no LD_PRELOAD is needed", edit)]
    # An option is a wish for MKL, where a stray flag is mostly a leftover. Plain BLAS calls may not go with the flag.
    is_out_of_reach = not (fact.build.command or switch.given_by or switch.options)
    wants_mkl = (switch.options and fact.sdks) or fact.family == "blas" or is_out_of_reach
    culprit = f"{switch.options[0].name}={switch.options[0].value}" if switch.options else switch.word
    blas = next(
        (setting for setting in fact.build.settings if setting.name == "USE_BLAS" and setting not in switch.options),
        None,
    )
    return rule.finding(
        fact,
        f"{fact.link.headline}: {culprit} turns MKL's calls on, and MKL is not linked",
        evidence=[
            fact.need,
            _origin(fact, switch),
            *(f"{option} is {option.value}, which defines USE_MKL" for option in switch.options),
            "#ifdef takes any value as on, even 0" if switch.word.endswith("=0") else None,
            f"{blas} is {blas.value}" if blas else None,
            build_evidence.math_libraries(fact.link),
            "MKL's headers are not on the include path either" if fact.lacks_headers else None,
        ],
        fixes=reversed(ways) if wants_mkl else ways,
        cautions=[_NO_PRELOAD],
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    is_named = fact.clues.has(Clue.USE_MKL_SWITCH)
    is_typical = fact.family == "mkl" and _CALLED_BY_ONEDNN.match(fact.symbols[0])
    if fact.is_inside_mkl or not (is_typical or (is_named and fact.family in ("mkl", "blas"))):
        return None
    return rule.finding(
        fact,
        f"-DUSE_MKL or oneDNN's _DNNL_USE_MKL turned on the call to {fact.symbols[0]}, and MKL is not linked",
        evidence=[
            build_evidence.undefined(fact),
            "CMake keeps the flag in CMakeCache.txt after it has left CXXFLAGS.",
            Evidence.check_by("mkldoctor check build", "says where the flag came from, given the build tree"),
        ],
        fixes=[
            fix(
                "go back to the default: remove -DUSE_MKL from CXXFLAGS and CMAKE_CXX_FLAGS, set _DNNL_USE_MKL=OFF, "
                "and rebuild"
            ),
            fix("link MKL 2019.1 or later: put -lmkl_rt at the end of the link line (CMAKE_CXX_STANDARD_LIBRARIES)"),
        ],
        cautions=[cautions.NO_OTHER_BLAS, _NO_PRELOAD],
        likelihood=Likelihood.HIGH if is_named else Likelihood.MEDIUM,
    )


def _origin(fact: UndefinedSymbols, switch: MacroSwitch) -> str | None:
    if not switch.given_by:
        return None if switch.options else f"{switch.word} is on the compile line"
    is_left_over = all(setting.tool == "cmake" for setting in switch.given_by)
    note = "; it is not in the shell's flags, but CMake keeps what it was first given" if is_left_over else ""
    return f"{switch.word} comes from {build_evidence.places(switch.given_by)}{note}"


def _turn_off(fact: UndefinedSymbols, switch: MacroSwitch) -> Fix | None:
    summary = "go back to the default, without MKL"
    edit = BuildEdit(values={option: _off(option) for option in switch.options})
    if switch.given_by or not switch.options:
        edit += BuildEdit(swaps={switch.word: ()})
    if fact.build.command and not fact.link.line.sources:  # the flag is on another command
        return fix(f"{summary}: remove {switch.word} from CXXFLAGS or CMAKE_CXX_FLAGS, and compile again")
    found = change(fact.build, summary, edit) or change(fact.build, summary, BuildEdit(values=edit.values))
    return found or fix(f"{summary}: remove {switch.word} from the project's build files")


def _off(option: BuildSetting) -> str:
    if option.tool in ("meson", "configure") and any(word in option.name for word in ("blas", "lapack")):
        return "openblas"
    if option.tool == "meson":
        return "disabled" if option.value == "enabled" else "false"
    if option.name.startswith("--"):
        return "no"
    if option.name.endswith("BLAS"):
        return "openblas" if option.tool == "make" else "Open"
    if option.name.endswith("VENDOR"):
        return "All" if option.name == "BLA_VENDOR" else "NONE"
    return "0" if option.tool == "make" else "OFF"
