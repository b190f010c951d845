"""The process's working folder was deleted, which stops MKL from finding its own file.

MKL then says `Cannot load .../libmkl_core.so.2`, `Cannot load .../libtorch_cpu.so` or `Cannot load <mkl-loader>`,
although the file is there and loaded.

Change to a folder that exists, and start the program again.
"""

from mkldoctor.actions.session_steps import ReenterFolder
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.runtime.working_folder import WorkingFolderGone

rule = Rule(__name__)
_REENTER = fix("enter the folder anew, or another, and start again", ReenterFolder())
_CAUTION = "Reinstalling changes nothing: the file is there."


@rule.on(MklCannotLoad)
def cannot_load_itself(fact: MklCannotLoad) -> Finding | None:
    if fact.wants_kernel or fact.wants_layer:
        return None
    return rule.finding(
        fact,
        f"the current working directory was probably deleted, so the MKL inside {fact.names[0]} cannot locate itself",
        evidence=[Evidence.check_by("/bin/pwd", "fails in that shell, as getcwd does")],
        fixes=[_REENTER],
        cautions=[_CAUTION],
    )


@rule.on(WorkingFolderGone)
def under_run(fact: WorkingFolderGone) -> Finding:
    effect = f"so the MKL inside {fact.file} cannot locate itself"
    if fact.was_gone_at_start:
        return rule.finding(fact, f"the working directory was deleted, {effect}", fixes=[_REENTER], cautions=[_CAUTION])
    return rule.finding(
        fact,
        f"the job's working directory was probably deleted while it ran, {effect}",
        fixes=[fix("have the job leave a folder, such as a temporary one, before that is removed")],
        cautions=[_CAUTION],
        confidence="likely",
    )
