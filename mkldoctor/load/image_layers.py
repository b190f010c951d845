"""What an image adds to a report: the processor that was assumed, and the Dockerfile lines behind each finding."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from mkldoctor.finding import Evidence, Finding, Report
from mkldoctor.formats.credentials import known_secrets, redacted
from mkldoctor.load.coverage import image_coverage
from mkldoctor.report.redaction import without_secrets
from mkldoctor.target import Target

if TYPE_CHECKING:
    from mkldoctor.image.saved import SavedImage

_MAX_FILES = 3  # of each kind, for one finding
_LINE_WIDTH = 160
_LONGEST_LINE_READ = 20_000


def as_in_image(report: Report, target: Target) -> Report:
    """The report as it is, unless the target is an image."""
    report = report.covering(*image_coverage(target))
    if not (image := target.image):
        return report
    findings = tuple(finding.with_evidence(*map(Evidence, _history(finding, image))) for finding in report.findings)
    report = without_secrets(replace(report, findings=findings), image.config.variables)
    return without_secrets(report, image.config.build_arguments)


def _history(finding: Finding, image: SavedImage) -> Iterator[str]:
    present = [place.path for place in finding.locations if image.files.is_file(place.path)]
    absent = set(finding.names) - set(map(posixpath.basename, present))
    for path, remover in list(image.removed(absent).items() if absent else ())[-_MAX_FILES:]:
        yield f"{path} was removed by {_title(image, remover)}"
    for path in present[:_MAX_FILES]:
        yield f"{path} came with {_title(image, image.files.inode(path).layer)}"
    if finding.fixes:
        from mkldoctor.actions.variables import SetVariable

        changed = (action.name for action in finding.fixes[0].actions if isinstance(action, SetVariable))
        for name in filter(image.config.variables.__contains__, changed):
            yield f"the image has `ENV {name}={image.config.variables[name]}`"


def _title(image: SavedImage, layer: int) -> str:
    config = image.config
    if not (config.lines and config.lines[layer]):
        return f"layer {layer + 1}"
    secrets = [*known_secrets(config.variables), *known_secrets(config.build_arguments)]
    line = redacted(config.lines[layer][:_LONGEST_LINE_READ], secrets)  # first, since half a secret is not recognised
    if len(line) > _LINE_WIDTH:
        line = f"{line[: _LINE_WIDTH // 2]} ... {line[-_LINE_WIDTH // 2 :]}"
    return f"layer {layer + 1}: {line}"
