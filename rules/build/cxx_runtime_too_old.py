"""oneDNN or another library needs a newer libstdc++ than the compiler links.

conda's libraries are built with a recent GCC, and its environments hold that GCC's libstdc++. The system's `g++` links
its own, so the link ends in `undefined reference to ...@CXXABI_1.3.15` or `@GLIBCXX_3.4.32`.

Link the libstdc++ that lies beside the library. It serves the older compiler's code too.
"""

import posixpath

from mkldoctor.build.facts import MathLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import change_or_advise

rule = Rule(__name__)


@rule.on(MathLink)
def older_than_the_library(fact: MathLink) -> Finding | None:
    if not (lack := fact.cxx_shortfall):
        return None
    return rule.finding(
        fact,
        f"{fact.link.headline}: {posixpath.basename(lack.library)} needs a newer libstdc++ than the compiler's",
        evidence=[
            Evidence.wrong(f"{lack.taken} lacks {lack.version}"),
            Evidence.right(f"{lack.sufficient} came with the library"),
        ],
        fixes=[change_or_advise(fact.build, "link that one", sdks.linking(fact.link, lack.sufficient))],
        subject="libstdc++",
    )
