"""How pip, uv, Poetry, conda, mamba and the distributions' installers say that they have no MKL to offer."""

from __future__ import annotations

from re import Match

from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState
from mkldoctor.logs.run_messages import PackagesUnavailable

patterns = PatternTable()
_NAME = r"(?:lib)?mkl[\w-]{0,40}|intel[-_](?:openmp|mkl|oneapi|cmplr)[\w.-]{0,40}|onemkl[\w-]{0,40}|onednn[\w-]{0,40}"
_REQUIREMENT = (
    rf"((?:{_NAME}|mxnet-\w{{0,8}}mkl)(?: ?[=<>~!]=? ?[\w.*,=<>!]{{1,80}})?|(?:lib)?blas[=\[]\S{{0,30}}mkl\S{{0,9}})"
)


@patterns.reads("satisfies the requirement", rf"satisfies the requirement {_REQUIREMENT}")
@patterns.reads("no matching distribution", rf"No matching distribution found for {_REQUIREMENT}")
@patterns.reads("installation candidates", rf"installation candidates for {_REQUIREMENT}")
@patterns.reads(
    "has no wheels|can't be installed",
    rf"(?:Because|Distribution `|of) ?{_REQUIREMENT}.{{0,200}}(?:no wheels|can't be)",
)
@patterns.reads("not a supported wheel", rf"({_NAME}?)-\d[\w.-]{{1,100}}\.whl is not a supported wheel")
def _on_pypi(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1].rstrip(".,"),), "pip")


@patterns.reads("nothing provides", rf"nothing provides (?:requested )?{_REQUIREMENT}")
@patterns.reads("does not exist", rf"\b{_REQUIREMENT}[^/]{{0,60}}? does not exist \(perhaps")
@patterns.reads("no candidates were found", rf"No candidates were found for {_REQUIREMENT}")
def _in_channels(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1].rstrip(".,"),), "conda")


@patterns.reads("notfound|current channels", r"(PackagesNotFound|ResolvePackageNotFound)|^Current channels")
def _conda_heading(match: Match[str], state: ReaderState) -> None:
    state.listing = "packages" if match[1] else None


@patterns.reads(
    "- mkl|- libmkl|- intel-|- onednn|- blas|- libblas|::mkl|::intel-", rf"^- (?:[\w/-]{{1,60}}::)?{_REQUIREMENT}"
)
def _listed_by_conda(match: Match[str], state: ReaderState) -> Message | None:
    return _in_channels(match, state) if state.listing == "packages" else None


@patterns.reads("locate package|no match for argument", rf"(?:locate package|No match for argument:) ({_NAME})")
@patterns.reads("no installation candidate", rf"Package '({_NAME})' has no installation candidate")
def _in_distribution(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1],), "system")


@patterns.reads("support architecture", r"(?:oneapi|intel|mkl)\b.{0,200} doesn't support architecture '(\w{1,20})'")
def _in_repository(match: Match[str], state: ReaderState) -> Message | None:
    # apt also asks for the 32-bit list on every x86-64 machine that has that architecture added.
    return PackagesUnavailable(("Intel package",), "system", match[1]) if match[1] != "i386" else None
