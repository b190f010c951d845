"""A requirements or environment file pins an MKL package at a version that this platform or index does not have.

`pip freeze` in a conda environment, and `conda env export`, list MKL and its helpers (`mkl-fft`, `mkl-random`,
`mkl-service`) with versions and builds that exist only for the platform and channel where they were frozen.

Remove those lines. The packages that need MKL bring it along. Where pip asks another index than PyPI, that index may
lack the package, or may have refused the login, of which pip says nothing.
"""

import re

from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.installer import PackagesUnavailable
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(PackagesUnavailable)
def frozen_elsewhere(fact: PackagesUnavailable) -> Finding | None:
    pinned = [requirement for requirement in fact.requirements if "=" in requirement]
    if not pinned or fact.installer == "system":
        return None
    offered = fact.clues.found.get(Clue.OFFERED_VERSIONS)
    is_frozen = offered or any(re.match(r"mkl[-_](fft|random|service)|.*=\d[^=]*=\w", pin) for pin in pinned)
    return rule.finding(
        fact,
        f"a pin that was frozen on another platform or channel does not exist for this one: {listed(pinned)}",
        evidence=[
            f"this index has {listed(offered.split(', ')[::-1])}"
            if offered
            else Evidence.check(
                "`uname -m` prints x86_64; on other processors there is no MKL at all, and OpenBLAS serves"
            ),
        ],
        fixes=[
            fix("remove the MKL lines from the file, or their versions and builds: what needs MKL brings it along"),
            fix("export the file again where it was made, with `conda env export --from-history`"),
        ],
        likelihood=Likelihood.MEDIUM if is_frozen else Likelihood.LOW,
    )


@rule.on(PackagesUnavailable)
def not_in_that_index(fact: PackagesUnavailable) -> Finding | None:
    index = fact.clues.found.get(Clue.OTHER_INDEX)
    if not index or fact.installer != "pip" or fact.clues.has(Clue.OFFERED_VERSIONS):
        return None
    has_login = "@" in index
    return rule.finding(
        fact,
        f"{index} gave pip no {listed(fact.requirements)}: it lacks the package, or refused the request",
        evidence=[Evidence.check("the same command with -vv shows the index's answer, such as 401 or 404")],
        fixes=[
            fix("correct the login for that index") if has_login else None,
            fix("ask an index that has it, as PyPI does"),
        ],
        likelihood=Likelihood.MEDIUM if has_login else Likelihood.LOW,
        subject="index",
    )


@rule.on(PackagesUnavailable)
def not_in_repositories(fact: PackagesUnavailable) -> Finding | None:
    if fact.installer != "system" or fact.architecture:
        return None
    return rule.finding(
        fact,
        f"none of the configured repositories has {listed(fact.requirements)}",
        evidence=[Evidence.check("`uname -m` prints x86_64")],
        fixes=[
            fix(
                "enable the one that does, and update the lists: Intel's oneAPI repository for intel-oneapi-*, "
                "Debian's "
                "non-free or Ubuntu's multiverse for intel-mkl and libmkl-*"
            )
        ],
    )
