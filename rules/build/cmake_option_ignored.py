"""A CMake option that asks for MKL has no effect, so the build silently goes without.

CMake takes `_DNNL_USE_MKL`, `DNNL_BLAS_VENDOR` and `MKLINC` only as `-D` arguments of its own: not from the
environment, and not from `CXXFLAGS`. And once it has found one BLAS, a later `USE_BLAS` or `BLA_VENDOR` may leave that
one cached.

Pass the option to CMake, or unset it if MKL is not wanted.
"""

from mkldoctor.actions.files import Command
from mkldoctor.build.facts import IgnoredOptions
from mkldoctor.build.model import BuildSetting
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.formats.flags import lenient_words
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import command_line, listed

rule = Rule(__name__)


@rule.on(IgnoredOptions)
def given_to_the_shell(fact: IgnoredOptions) -> Finding | None:
    if fact.instead:
        return None
    flags = command_line(f"-D{name}={value}" for name, value in fact.options.items())
    arguments = next(
        (setting for setting in fact.build.settings if setting.name == "CMAKE_ARGS"), BuildSetting("CMAKE_ARGS", "")
    )
    gone = BuildEdit(values={setting: _without(setting, fact) for setting in fact.given_by})
    if fact.tree:
        passed = {BuildSetting(name, "", "cmake", fact.tree): value for name, value in fact.options.items()}
    else:
        passed = {arguments: f"{arguments.value} {flags}".strip()}
    return rule.finding(
        fact,
        f"CMake will not see {listed(list(fact.options))}: it takes such an option only as -D on its own command line",
        evidence=[f"it is set by {build_evidence.places(fact.given_by)}", f"the form that works: cmake {flags}"],
        fixes=[
            change(
                fact.build,
                "give it to the build tree"
                if fact.tree
                else "keep it in CMAKE_ARGS, for pip builds and `cmake $CMAKE_ARGS`",
                gone + BuildEdit(values=passed),
            ),
            change(fact.build, "drop it, and build without MKL", gone),
        ],
    )


@rule.on(IgnoredOptions)
def another_blas_is_linked(fact: IgnoredOptions) -> Finding | None:
    if not (fact.instead and fact.tree):
        return None
    asked = listed([f"{name}={value}" for name, value in fact.options.items()])
    forget = Command(("cmake", "-U*BLAS_*LIBRAR*", "-U*LAPACK_*LIBRAR*", fact.tree))
    return rule.finding(
        fact,
        f"{asked} asks for MKL, and the build links {fact.instead} instead",
        evidence=[
            f"it is set by {build_evidence.places(fact.given_by)}",
            "CMake did not find MKL, or keeps the BLAS it found first.",
        ],
        fixes=[fix("with MKLROOT set, have CMake look for a BLAS again", forget)],
        severity="warning",
    )


def _without(setting: BuildSetting, fact: IgnoredOptions) -> str | None:
    if setting.name in fact.options:
        return None
    return command_line(word for word in lenient_words(setting.value) if word[2:].partition("=")[0] not in fact.options)
