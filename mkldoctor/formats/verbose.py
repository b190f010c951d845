"""What oneDNN and MKL print in verbose mode, from MKL-DNN 0.13 and MKL 11 on."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

LibraryKey = Literal["onednn", "mkl"]

# Each generation reads its own name. Only numbers will do: before oneDNN 3.2 a word means off.
VARIABLES_OF = {"onednn": ("DNNL_VERBOSE", "ONEDNN_VERBOSE", "MKLDNN_VERBOSE"), "mkl": ("MKL_VERBOSE",)}
VERBOSE_VARIABLES = {name: "1" for names in VARIABLES_OF.values() for name in names}
# A record may start anywhere, since the program and other threads write to the same stream.
RECORD_START = re.compile(r"((?:onednn|dnnl|mkldnn)_verbose,|MKL_VERBOSE (?=\w+[(:]|oneMKL |Intel))")

_OPERATION = re.compile(r"(?:v\d+,)?(?:[\d.e+]+,)?(?:(primitive|graph|ukernel|common),)?(exec|info),")
_KERNEL = re.compile(r"[a-z][a-z\d_]{0,63},[\w:+.-]{0,127}", re.A)
_MILLISECONDS = re.compile(r"\d{1,9}(?:\.\d+)?(?:e[-+]\d\d)?(?![\dx.])", re.A)
_ONEDNN_VERSION = re.compile(r"(?:MKL-DNN|DNNL|oneDNN) v(\d+\.\d+\.\d+)(?: \(Git Hash \w+\),(.{1,200}))?")
_ONEDNN_ISA = re.compile(r"(?:cpu,isa:|Detected ISA is )(.{1,200})")
_ONEDNN_RUNTIME = re.compile(r"cpu,runtime:(\w{1,32})(?:,nthr:(\d{1,6}))?", re.A)
_MKL_CALL = re.compile(r"(\w{1,64})[(:](?:.*?[)|] (\d{1,9}(?:\.\d+)?)(ns|us|ms|s)\b(?:.*?NThr:(\d{1,6}))?)?", re.A)
_MKL_BANNER = re.compile(
    r".{0,16}MKL (\d{2,4})(?:\.(\d))?(?: Update (\d{1,2}))?(?:.*? architecture (.{1,400}), (?:Lnx|Win|OSX) (.*))?", re.A
)
_MKL_THREADING = re.compile(r"\b(?:[a-z]+_thread|sequential)")
IN_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}


class Call(NamedTuple):
    """One execution of a oneDNN primitive or an MKL function."""

    library: LibraryKey
    name: str  # convolution, sgemm
    implementation: str = ""  # jit:avx2; MKL does not say
    milliseconds: float | None = None  # None if the line was torn before its time
    threads: int | None = None  # oneDNN says it once, in its banner


class Banner(NamedTuple):
    """What a library says of itself before its first call. oneDNN spreads it over several lines."""

    library: LibraryKey
    version: str | None = None
    isa: str | None = None
    threading: str | None = None
    threads: int | None = None


class _Columns(NamedTuple):
    """Positions in a line of oneDNN's, counted from the field after `exec`."""

    primitive: int
    implementation: int
    time: int


_WITHOUT_ENGINE, _WITHOUT_ATTRIBUTES, _USUAL = _Columns(0, 1, 6), _Columns(1, 2, 7), _Columns(1, 2, 8)


class VerboseParser:
    """Reads the lines of one stream in order, because a template line says what the later ones mean."""

    def __init__(self) -> None:
        self._columns = _USUAL

    def parse(self, line: str) -> Sequence[Call | Banner]:
        """The records in a line: none in the program's own, and several where threads wrote at once."""
        if "_verbose," not in line and "MKL_VERBOSE " not in line:
            return ()
        pieces = RECORD_START.split(line)
        records = []
        for at in range(1, len(pieces), 2):
            prefix, text = pieces[at], pieces[at + 1]
            if record := _mkl(text) if prefix == "MKL_VERBOSE " else self._onednn(prefix, text):
                records.append(record)
        return records

    def _onednn(self, prefix: str, text: str) -> Call | Banner | None:
        if not (head := _OPERATION.match(text)):
            return None
        component, operation = head.groups()
        rest = text[head.end() :]
        if component == "graph":  # a fused partition; its primitives are logged too
            return None
        if operation == "info":
            self._follow_template(rest)
            return _onednn_banner(rest.strip())
        if prefix != "mkldnn_verbose,":
            return _onednn_call(rest.split(","), self._columns)
        return _onednn_call(rest.split(","), _WITHOUT_ATTRIBUTES if rest[:3] in ("cpu", "gpu") else _WITHOUT_ENGINE)

    def _follow_template(self, text: str) -> None:
        names = text.strip().partition("template:")[2].partition("operation,")[2].split(",")
        wanted = ("primitive", "implementation", "exec_time")
        if all(name in names for name in wanted):
            self._columns = _Columns(*map(names.index, wanted))


def _onednn_call(fields: list[str], columns: _Columns) -> Call | None:
    if len(fields) <= max(columns.primitive, columns.implementation) + 1:
        return None
    name, implementation = fields[columns.primitive], fields[columns.implementation]
    if not _KERNEL.fullmatch(f"{name},{implementation}"):
        return None
    time = None
    if len(fields) > columns.time:
        time = _MILLISECONDS.match(fields[columns.time]) or _MILLISECONDS.fullmatch(fields[-1].strip())
    elif not implementation and len(fields) == columns.time:  # gemm_api is a field short in oneDNN 2
        time = _MILLISECONDS.match(fields[-1])
    return Call("onednn", name, implementation, float(time[0]) if time else None)


def _onednn_banner(text: str) -> Banner | None:
    if version := _ONEDNN_VERSION.search(text):
        return Banner("onednn", version[1], isa=version[2])
    if isa := _ONEDNN_ISA.match(text):
        return Banner("onednn", isa=isa[1])
    if runtime := _ONEDNN_RUNTIME.match(text):
        return Banner("onednn", threading=runtime[1], threads=int(runtime[2]) if runtime[2] else None)
    return None


def _mkl(text: str) -> Call | Banner | None:
    if text.startswith(("oneMKL ", "Intel")):
        return _mkl_banner(text)
    if not (call := _MKL_CALL.match(text)):
        return None
    name, time, unit, threads = call.groups()
    milliseconds = float(time) * IN_MILLISECONDS[unit] if time else None
    return Call("mkl", name.lower(), "", milliseconds, int(threads) if threads else None)


def _mkl_banner(text: str) -> Banner | None:
    if not (banner := _MKL_BANNER.match(text)):
        return None
    major, minor, update, isa, tail = banner.groups()
    numbers = (major, update or minor or "0") if len(major) == 4 else (major, minor or "0", update or "0")
    threading = _MKL_THREADING.search(tail or "")
    return Banner("mkl", ".".join(numbers), isa, threading[0] if threading else None)
