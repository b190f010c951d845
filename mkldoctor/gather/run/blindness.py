"""Why a library may have computed without our hearing of it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from mkldoctor.elf.embedded import constants_hold
from mkldoctor.facts.inventory import Component
from mkldoctor.formats.verbose import VARIABLES_OF, LibraryKey
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.run.family import Sighting
from mkldoctor.gather.run.scripts import Script


def blind_spot(
    describer: Describer,
    library: LibraryKey,
    copies: Sequence[Component],
    sightings: Sequence[Sighting],
    scripts: Sequence[Script],
) -> str | None:
    paths = {describer.real(copy.path) for copy in copies}
    hosts = [one for one in sightings if paths.intersection(one.mapped)]
    for host in hosts:
        name = posixpath.basename(host.program)
        if host.diverted_to:
            return _diverted(name, host.diverted_to)
        if lost := [switch for switch in VARIABLES_OF[library] if host.variables.get(switch) not in ("1", "2")]:
            return f"the command removes or overrides {lost[0]} before it starts {name}"
        if library == "mkl" and (file := host.variables.get("MKL_VERBOSE_OUTPUT_FILE")):
            return _diverted(name, file)
    if paths and not hosts and any(script.may_redirect for script in scripts):
        return "the command redirects output, and verbose lines go to standard output"
    if library == "onednn" and (mute := next((path for path in paths if _is_mute(describer, path)), None)):
        return f"{mute} was built without verbose mode"
    return None


def _diverted(program: str, output: str) -> str:
    advice = "stop capturing it (pytest: -s), or save it for `mkldoctor explain`"
    return f"{program} writes its verbose lines to {'a pipe' if output.startswith('pipe:') else output}; {advice}"


def _is_mute(describer: Describer, path: str) -> bool:
    binary = describer.target.binaries.get(path)
    is_whole = binary and binary.image and binary.image.section(b".rodata")
    return bool(binary and is_whole and describer.product(path) and not constants_hold(binary, b"_verbose,"))
