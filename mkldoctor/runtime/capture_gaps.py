"""Why a library's verbose lines may not have reached us."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from mkldoctor.discovery.describe import Describer
from mkldoctor.elf.embedded_versions import constants_hold
from mkldoctor.formats.verbose import VARIABLES_OF, LibraryKey
from mkldoctor.runtime.process_tree import ProcessSnapshot
from mkldoctor.runtime.script_settings import Script
from mkldoctor.runtime.verbose_variables import MKL_OUTPUT_FILE, logs_calls
from mkldoctor.sections import Component

LOG_CUT_SHORT = "MKL's verbose lines go to a file, and the job limits the size of its files (ulimit -f)"


def capture_gap(
    describer: Describer,
    library: LibraryKey,
    copies: Sequence[Component],
    snapshots: Sequence[ProcessSnapshot],
    scripts: Sequence[Script],
    mkl_log: str | None,
) -> str | None:
    """`mkl_log` is the file in which MKL's lines were read."""
    paths = {describer.real(copy.path) for copy in copies}
    hosts = [snapshot for snapshot in snapshots if paths.intersection(snapshot.mapped)]
    for host in hosts:
        name = posixpath.basename(host.program)
        file = host.variables.get(MKL_OUTPUT_FILE) if library == "mkl" else None
        if file and file != mkl_log:
            return f"{name} writes its verbose lines to {file}; give that to `mkldoctor explain`"
        if host.diverted_to and not file:
            return output_is_diverted(host)
        if lost := [switch for switch in VARIABLES_OF[library] if not logs_calls(host.variables.get(switch))]:
            return f"the command removes or overrides {lost[0]} before it starts {name}"
    uses_output = library == "onednn" or not mkl_log
    if paths and not hosts and uses_output and any(script.may_redirect for script in scripts):
        return "the command redirects output, and verbose lines go to standard output"
    if library == "onednn" and (mute := next((path for path in paths if _is_mute(describer, path)), None)):
        return f"{mute} was built without verbose mode"
    return None


def output_is_diverted(host: ProcessSnapshot) -> str:
    place = "a pipe" if (host.diverted_to or "").startswith(("pipe:", "socket:")) else host.diverted_to
    name = posixpath.basename(host.program)
    return (
        f"the verbose lines go to standard output, and that of {name} goes to {place}; stop capturing it (pytest: -s)"
    )


def _is_mute(describer: Describer, path: str) -> bool:
    binary = describer.target.binaries.get(path)
    is_whole = binary and binary.image and binary.image.section(b".rodata")
    return bool(binary and is_whole and describer.product(path) and not constants_hold(binary, b"_verbose,"))
