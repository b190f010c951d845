"""How pip, uv, Poetry, conda, mamba and the distributions' installers say that they have no MKL to offer."""

from __future__ import annotations

from re import Match

from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()
_NAME = r"(?:lib)?mkl[\w-]{0,40}|intel[-_](?:openmp|mkl|oneapi|cmplr)[\w.-]{0,40}|onemkl[\w-]{0,40}|onednn[\w-]{0,40}"
_REQUIREMENT = (
    rf"((?:{_NAME}|mxnet-\w{{0,8}}mkl)(?: ?[=<>~!]=? ?[\w.*,=<>!]{{1,80}})?|(?:lib)?blas[=\[]\S{{0,30}}mkl\S{{0,9}})"
)


@frozen
class PackagesUnavailable(Message):
    """An installer found no release that meets a requirement."""

    has_one_cause = True

    requirements: tuple[str, ...]
    installer: str  # pip, conda or system
    architecture: str | None = None


@patterns.reads(
    "satisfies the requirement",
    rf"satisfies the requirement {_REQUIREMENT}",
    "ERROR: Could not find a version that satisfies the requirement mkl-fft==1.0.15",
)
@patterns.reads(
    "no matching distribution",
    rf"No matching distribution found for {_REQUIREMENT}",
    "ERROR: No matching distribution found for mkl==2019.0",
)
@patterns.reads(
    "installation candidates",
    rf"installation candidates for {_REQUIREMENT}",
    "Unable to find installation candidates for mkl (2021.4.0)",
)
@patterns.reads(
    "has no wheels|can't be installed",
    rf"(?:Because|Distribution `|of) ?{_REQUIREMENT}.{{0,200}}(?:no wheels|can't be)",
    "error: Distribution `mkl==2021.4.0 @ registry+https://pypi.org/simple` can't be installed",
)
@patterns.reads(
    "not a supported wheel",
    rf"({_NAME}?)-\d[\w.-]{{1,100}}\.whl is not a supported wheel",
    "ERROR: mkl-2024.2.2-py2.py3-none-manylinux1_x86_64.whl is not a supported wheel on this platform.",
)
def _on_pypi(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1].rstrip(".,"),), "pip")


@patterns.reads(
    "nothing provides", rf"nothing provides (?:requested )?{_REQUIREMENT}", "nothing provides requested mkl 2021.4.0"
)
@patterns.reads(
    "does not exist",
    rf"\b{_REQUIREMENT}[^/]{{0,60}}? does not exist \(perhaps",
    "mkl =2021.4.0 does not exist (perhaps a typo or a missing channel).",
)
@patterns.reads(
    "no candidates were found",
    rf"No candidates were found for {_REQUIREMENT}",
    "No candidates were found for mkl >=2024.",
)
def _in_channels(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1].rstrip(".,"),), "conda")


@patterns.reads(
    "notfound|current channels",
    r"(PackagesNotFound|ResolvePackageNotFound)|^Current channels",
    "PackagesNotFoundError: The following packages are not available from current channels:",
)
def _conda_heading(match: Match[str], state: ReaderState) -> None:
    state.listing = "packages" if match[1] else None


@patterns.reads(
    "- mkl|- libmkl|- intel-|- onednn|- blas|- libblas|::mkl|::intel-",
    rf"^- (?:[\w/-]{{1,60}}::)?{_REQUIREMENT}",
    "ResolvePackageNotFound:\n- mkl==2021.4.0=h06a4308_640",
)
def _listed_by_conda(match: Match[str], state: ReaderState) -> Message | None:
    return _in_channels(match, state) if state.listing == "packages" else None


@patterns.reads(
    "locate package|no match for argument",
    rf"(?:locate package|No match for argument:) ({_NAME})",
    "E: Unable to locate package intel-oneapi-mkl",
)
@patterns.reads(
    "no installation candidate",
    rf"Package '({_NAME})' has no installation candidate",
    "E: Package 'libmkl-dev' has no installation candidate",
)
def _in_distribution(match: Match[str], state: ReaderState) -> Message:
    return PackagesUnavailable((match[1],), "system")


@patterns.reads(
    "support architecture",
    r"(?:oneapi|intel|mkl)\b.{0,200} doesn't support architecture '(\w{1,20})'",
    "repository 'https://apt.repos.intel.com/oneapi all InRelease' doesn't support architecture 'arm64'",
)
def _in_repository(match: Match[str], state: ReaderState) -> Message | None:
    # apt also asks for the 32-bit list on every x86-64 machine that has that architecture added.
    return PackagesUnavailable(("Intel package",), "system", match[1]) if match[1] != "i386" else None
