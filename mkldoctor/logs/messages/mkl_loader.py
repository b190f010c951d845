"""What MKL says when it cannot open one of its own layers or kernels."""

from __future__ import annotations

import posixpath
import re
from re import Match

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()

# A library, a program that holds a static MKL, or MKL's word for itself. The catalogue has those of other systems.
_LINUX_FILE = re.compile(r"(?!.*\.(?i:dll|dylib|exe|pyd)$)(?:libmkl_.*|.*\.so(?:\.\d+)*|.*/.*|mkl-loader)")
# A folder's name may hold blanks and brackets; the library's own name shows where the path ends.
_PATH = rf"/(?:(?! n?or |[.:] ).){{0,300}}/libmkl_{FILE}|{FILE}"


@frozen
class MklCannotLoad(LoadMessage):
    """`file` is the path that MKL tried, where it says."""

    names: tuple[str, ...]
    is_absent: bool = False  # the loader said that it could not open it

    @property
    def wants_kernel(self) -> bool:
        return not self.names or any(mkl.is_kernel(name) for name in self.names)

    @property
    def wants_layer(self) -> bool:
        # MKL also names its own file, which is loaded, when it cannot tell where that lies.
        is_its_own_file = self.file and stem(self.file) in (mkl.RT, mkl.CORE) and not self.is_absent
        return not (self.wants_kernel or is_its_own_file) and mkl.is_part(self.names[0])

    @property
    def names_involved(self) -> tuple[str, ...]:
        return self.names


@patterns.reads(
    "cannot load",
    rf"(?i)MKL FATAL ERROR: *cannot load (?:neither )?<?({_PATH})(?: n?or ({_PATH}))?",
    "Intel MKL FATAL ERROR: Cannot load libmkl_avx2.so or libmkl_def.so.",
)
@patterns.reads(
    "cannot load libmkl",
    rf"(?i)(?<!ERROR: )cannot load (libmkl_{FILE})(?: or ({FILE}))?",
    "Cannot load libmkl_intel_thread.so.",
)
def _mkl_cannot_load(match: Match[str], state: ReaderState) -> Message | None:
    paths = [path.rstrip(".") for path in match.groups() if path]
    if not _LINUX_FILE.fullmatch(paths[0]):
        return None
    return MklCannotLoad(paths[0] if "/" in paths[0] else None, tuple(map(posixpath.basename, paths)))


@patterns.reads(
    "cpu specific dynamic",
    r"(?i)cpu specific dynamic library is not loaded",
    "Intel MKL ERROR: cpu specific dynamic library is not loaded.",
)
@patterns.reads(
    "error on loading function",
    r"(?i)MKL FATAL ERROR: *error on loading function(?! \W?(?:cl|ze)[A-Z])",  # those are OpenCL's and Level Zero's
    "Intel MKL FATAL ERROR: Error on loading function mkl_blas_avx2_xdgemm.",
)
def _mkl_kernel_unusable(match: Match[str], state: ReaderState) -> Message:
    return MklCannotLoad(None, ())
