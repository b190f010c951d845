"""The frozen apps in a folder, whose libraries load only as their bootloader arranges it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from mkldoctor.errors import InputError
from mkldoctor.finding import Report, unanswered
from mkldoctor.launch.recognize import is_frozen_app
from mkldoctor.target import Target
from mkldoctor.target.packages import is_library_name


def check_apps_among(target: Target, files: Sequence[str], *, tree: bool) -> tuple[list[Report], list[str]]:
    """A report on each app, and the files that belong to none."""
    reports, others = [], list(files)
    for program in [path for path in files if not is_library_name(path) and is_frozen_app(target.fs, path)]:
        from mkldoctor.launch.check_frozen import check_app
        from mkldoctor.launch.frozen_app import open_app

        others = [path for path in others if path != program]
        if target.fs.is_file(
            f"{posixpath.dirname(program)}/Analysis-00.toc"
        ):  # half built, in PyInstaller's work folder
            continue
        try:
            app = open_app(target, program)
            others = [path for path in others if not app.holds(path)]
            reports.append(check_app(target, app, tree=tree))
        except InputError as error:
            reports.append(unanswered(error))
    return reports, others
