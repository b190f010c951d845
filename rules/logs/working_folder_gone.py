"""The process's working folder was deleted, which stops a statically linked MKL from finding its own file.

MKL then says `Cannot load .../libtorch_cpu.so` or `Cannot load <mkl-loader>`, although the file is there and loaded.

Change to a folder that exists, and start the program again.
"""

from mkldoctor.actions.session_steps import ReenterFolder
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad

rule = Rule(__name__)


@rule.on(MklCannotLoad)
def cannot_load_itself(fact: MklCannotLoad) -> Finding | None:
    if fact.wants_kernel or fact.wants_layer:
        return None
    return rule.finding(
        fact,
        f"the current working directory was probably deleted, so the MKL inside {fact.names[0]} cannot locate itself",
        evidence=[Evidence.check_by("/bin/pwd", "fails in that shell, as getcwd does")],
        fixes=[fix("enter the folder anew, or another, and start again", ReenterFolder())],
        cautions=["Reinstalling changes nothing: the file is there."],
    )
