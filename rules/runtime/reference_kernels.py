"""Much of oneDNN's time goes to reference kernels, the plain loops that it falls back on.

An implementation named `ref` is chosen when no optimised one takes the data type, memory layout or shape on this CPU,
and is often a hundred times slower. The warning needs a quarter of the time; and, since a busy machine can stall any
small kernel, 250 ms unless it is a convolution or a matrix product.

Use float32 or a type that the CPU has instructions for, and dense tensors; let oneDNN choose the layout. From oneDNN
3.2, `ONEDNN_VERBOSE=dispatch` prints why each faster implementation declined.
"""

from mkldoctor.actions.variables import SetVariable
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.text import counted, listed, version_key

rule = Rule(__name__)
_MIN_SHARE = 0.25
_HEAVY = ("convolution", "deconvolution", "inner_product", "matmul")
_MIN_MILLISECONDS, _MIN_MILLISECONDS_IF_HEAVY = 250, 1
_EXPLAINS_DISPATCH_FROM = (3, 2)


@rule.on(LibraryActivity)
def much_time(fact: LibraryActivity) -> Finding | None:
    usage, command = fact.usage, fact.context.command
    slow = [kernel for kernel in usage.kernels if kernel.is_reference]
    least = _MIN_MILLISECONDS_IF_HEAVY if slow and slow[0].name in _HEAVY else _MIN_MILLISECONDS
    if usage.reference_share < _MIN_SHARE or usage.reference_share * usage.milliseconds < least:
        return None
    if fact.cap:  # the likely cause, and a finding of its own
        return None
    can_explain = command and version_key(usage.version or "") >= _EXPLAINS_DISPATCH_FROM
    return rule.finding(
        fact,
        f"{usage.title} spent {usage.reference_share:.0%} of its time in slow reference kernels, "
        f"for {listed(list(dict.fromkeys(kernel.name for kernel in slow)))}",
        evidence=[
            f"{kernel.name} ran as {kernel.implementation}: "
            f"{counted(kernel.calls, 'call')}, {kernel.milliseconds:,.1f} ms"
            for kernel in slow[:5]
        ],
        fixes=[
            fix("give those operators float32 or a type that the CPU has instructions for, in a dense layout"),
            fix("see why the fast kernels declined", SetVariable("ONEDNN_VERBOSE", "dispatch", only_for=command))
            if can_explain
            else None,
        ],
    )
