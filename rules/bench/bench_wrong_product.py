"""A library or framework multiplied two matrices wrongly while `bench` ran it.

The operands are small whole numbers, so rounding cannot be the reason, and every entry of the product is compared.
The usual causes are two OpenMP runtimes in one process, 32-bit integers passed to a BLAS that expects 64, and a kernel
that is faulty on this CPU. Its times are left out.

If `--threads 1` gives the right product, threading is at fault. Otherwise, try another release of the library.
"""

from mkldoctor.bench.facts import WrongProduct
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix

rule = Rule(__name__)


@rule.on(WrongProduct)
def wrong_product(fact: WrongProduct) -> Finding:
    return rule.finding(
        fact,
        fact.description,
        evidence=[fact.mistake],
        fixes=[
            fix("see what it loads", fact.check_command),
            fix("run again with --threads 1: if the product is then right, threading is at fault"),
        ],
    )
