"""How did a job end? Its crashes, where it was stuck, and what it printed, as one answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from mkldoctor.cleanup import KILLED_BY
from mkldoctor.finding import Evidence, Finding, Report, Unknown, merged
from mkldoctor.fs.deleted_folder import DeletedWorkingFolder
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.check_failure import as_failure, printed_causes
from mkldoctor.runtime.crashes.facts import CRASH_SIGNALS
from mkldoctor.runtime.job_variables import JobVariables
from mkldoctor.runtime.script_settings import scripts_of
from mkldoctor.runtime.supervisor import SupervisedRun
from mkldoctor.runtime.tracing.exemptions import Exemption
from mkldoctor.runtime.working_folder import WorkingFolderGone
from mkldoctor.target import Target
from mkldoctor.text import command_line


class JobOutcome:
    def __init__(self, target: Target, command: Sequence[str], run: SupervisedRun) -> None:
        self._target = target
        self._command = command
        self._what = command_line(command)
        self._run = run
        self._trace = run.trace

    def judge(self) -> Report:
        status = self._run.result.status
        if self._run.stopped_by or status is None:
            report = self._unfinished()
        elif status == 0:
            report = Report(self._crashes())
        else:
            report = self._failed(status)
        gaps = [note for note in self._trace.untraced if status != 0 or note.reason == Exemption.UNREADABLE.value]
        unknown = (Unknown(note.program, f"a crash in it cannot be located: {note.reason}") for note in gaps)
        return merged([report, Report(unknown=tuple(unknown))])

    def _failed(self, status: int) -> Report:
        printed = printed_causes(self._run.result)
        if printed and printed[0].rule == "working-folder-gone":  # the message leaves open who deleted it
            was_gone = isinstance(self._target.fs, DeletedWorkingFolder)
            printed = judge_facts([WorkingFolderGone(printed[0].subject, was_gone)]).findings
        errors = [finding for finding in printed if finding.severity == "error"]
        if crashes := self._crashes(errors):
            # What a shell prints of a crash, such as `Illegal instruction`, leads only to guesses.
            others = (finding for finding in errors if finding.confidence == "certain")
            return Report((*crashes, *(other for other in others if other.rule not in {c.rule for c in crashes})))
        if self._trace.untraced and (-status in CRASH_SIGNALS or status - KILLED_BY in CRASH_SIGNALS):
            from mkldoctor.runtime.crashes.load_causes import causes_without_trace

            printed = [*causes_without_trace(self._target, self._command[0], self._run.snapshots), *printed]
        return as_failure(self._what, self._run.result, printed)

    def _unfinished(self) -> Report:
        from mkldoctor.runtime.hangs.check import ThreadExaminer

        examiner = ThreadExaminer(self._trace.samples)
        crashes, hangs = self._crashes(), examiner.judge(self._variables)
        unfinished = examiner.unfinished(self._what)
        if self._run.stopped_by or hangs.count("error"):
            return merged([Report(crashes), hangs])
        if crashes and not unfinished.computing:  # as a pool does, which waits for ever for a worker that has died
            waited = Evidence(f"{self._what} then computed nothing until its time ran out")
            return merged([Report(tuple(crash.with_evidence(waited) for crash in crashes)), hangs])
        return merged([Report(crashes), hangs, judge_facts([unfinished])])

    def _crashes(self, printed: Sequence[Finding] = ()) -> tuple[Finding, ...]:
        if not self._trace.crashes:
            return ()
        from mkldoctor.runtime.crashes.check import judge_crashes

        succeeded = self._run.result.status == 0
        return tuple(judge_crashes(self._trace.crashes, printed, self._variables, job_succeeded=succeeded))

    @cached_property
    def _variables(self) -> JobVariables:
        starts = [
            (tuple(self._command), self._target.cwd),
            *((seen.arguments, seen.cwd) for seen in self._run.snapshots),
        ]
        starts += [(crash.process.arguments, crash.process.cwd) for crash in self._trace.crashes]
        scripts = (script for start in dict.fromkeys(starts) for script in scripts_of(self._target.fs, *start))
        return JobVariables(self._target.variables, list(dict.fromkeys(scripts)))
