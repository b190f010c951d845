"""A frozen app takes a math library from this machine, and will fail on one that lacks it.

PyInstaller collects what is linked, and misses what MKL opens at run time. The app still works where it was built if
`LD_LIBRARY_PATH` or the system has the rest.

Add the libraries to `binaries` in the spec file, and build again.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.load.bundle_facts import BorrowedLibraries
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(BorrowedLibraries)
def borrowed(fact: BorrowedLibraries) -> Finding:
    return rule.finding(
        fact,
        f"{fact.app} will fail on other machines: it takes {listed(fact.names, limit=2)} from this one",
        evidence=[f"it loads {library}" for library in fact.libraries[:5]],
    )
