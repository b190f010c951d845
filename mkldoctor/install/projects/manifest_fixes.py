"""Turn the fixes for an environment that is not made yet into changes to its manifest, and solve again to try them."""

from __future__ import annotations

import os
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.packages import Install, PackageAction
from mkldoctor.actions.variables import SetVariable
from mkldoctor.errors import InputError
from mkldoctor.finding import Finding, Fix, Report
from mkldoctor.install.projects.source import Change, InstallSource, StagedEnvironment
from mkldoctor.install.projects.verdict import verdict_on
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError
from mkldoctor.verify.apply import applied
from mkldoctor.verify.limits import model_can_vouch

MAX_SOLVES = 4  # for one report; each may download another MKL


class ManifestFixes:
    def __init__(self, source: InstallSource, staged: StagedEnvironment, report: Report, scratch: Scratch) -> None:
        self._source, self._after, self._scratch = source, staged.after, scratch
        self._before = _problems(report)
        self._solved: dict[tuple[Install, ...], StagedEnvironment] = {}
        self._solves_left = MAX_SOLVES if source.can_solve else 0

    def adapted(self, finding: Finding) -> Finding:
        """Changes to the manifest come first, since they reach everyone who installs from it."""
        changes: list[Fix] = []
        others: list[Fix] = []
        for original in finding.fixes:
            fix = self._possible_now(original)
            if not any(map(_is_dependency, original.actions)):
                others.append(fix)
            elif not fix.actions or finding.severity == "info" or any(change.verified for change in changes):
                changes.append(fix.proven_by(None))
            elif tried := self._tried(fix.proven_by(None), original, finding):
                changes.append(tried)
        fixes = dict.fromkeys([*sorted(changes, key=lambda fix: not fix.verified), *others])
        return replace(finding, fixes=tuple(sorted(fixes, key=self._order)))

    def _order(self, fix: Fix) -> tuple[bool, bool]:
        """Where there is no manifest to edit, locking again still comes before a way around the lock."""
        return fix.last_resort, self._source.can_solve and not fix.actions

    def _possible_now(self, fix: Fix) -> Fix:
        actions: list[Action] = []
        for action in fix.actions:
            if isinstance(action, Install) and _is_dependency(action):
                if not (steps := self._source.recording(action)):
                    asked = " and ".join(action.requirements.values())
                    file = os.path.basename(self._source.path)
                    return fix.in_words(f": ask for {asked} where {file} has its packages from")
                actions += steps
            elif self._needs_no_environment(action):
                actions.append(action)
            else:
                return fix.in_words(", once the environment is made; `mkldoctor check` then gives the commands")
        return fix._replace(actions=tuple(actions))

    def _needs_no_environment(self, action: Action) -> bool:
        if isinstance(action, PackageAction):
            is_repair = isinstance(action, Install) and action.again
            return action.installer.is_system or bool(action.project_tool and not is_repair)
        if not (isinstance(action, SetVariable) and self._after.environment):
            return False
        return self._source.knows_prefix or self._after.environment.prefix not in (action.value or "")

    def _tried(self, fix: Fix, original: Fix, finding: Finding) -> Fix | None:
        """None if it does not cure, or brings another failure."""
        installs = tuple(
            action for action in original.actions if isinstance(action, Install) and _is_dependency(action)
        )
        try:
            staged = self._solve(installs)
        except InputError:  # the solver is not here, which the fix's notes say
            return fix
        except ResolutionError as error:
            return fix if error.needs_a_build else fix.in_words(f", if you can make that solve; now {error}")
        rest = [action for action in original.actions if action not in installs]
        if not staged or not (after := applied(rest, staged.after) if rest else staged.after):
            return fix
        report = verdict_on(staged._replace(after=after))
        if gap := next((gap for gap in report.unknown if gap.named), None):
            return fix.in_words(f", if you can make that solve; now {gap.reason}")
        if finding.key in _problems(report) or _problems(report) - self._before:
            return None
        return fix.proven_by("solve") if model_can_vouch(fix, self._after) else fix

    def _solve(self, installs: tuple[Install, ...]) -> StagedEnvironment | None:
        if installs not in self._solved and self._solves_left:
            self._solves_left -= 1
            self._scratch.progress("solving again, to try a fix")
            self._solved[installs] = self._source.stage(self._scratch.apart(), Change(installs))
        return self._solved.get(installs)


def _is_dependency(action: Action) -> bool:
    """Whether it adds a package to the environment, or changes the version of one."""
    if not isinstance(action, Install) or action.installer.is_system:
        return False
    return bool(action.pins) and not (action.again or action.into or action.options)


def _problems(report: Report) -> set[str]:
    return {finding.key for finding in report.findings if finding.severity != "info"}
