"""A static math library needs `-ldl`, `-lm`, `-lpthread` or a language's runtime, and the line does not end with it.

An archive cannot declare what it depends on. MKL's call `dlsym`, `pthread_create` and `log`; oneDNN's are C++, and
OpenBLAS's LAPACK is Fortran.

Add the libraries after the archives.
"""

import re

from mkldoctor.atlas.products import is_math_library
from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes.build_edits import adding, change
from mkldoctor.text import listed

rule = Rule(__name__)
_HOMES = {
    "-lstdc++": r"std::|operator |__cxa_|__gxx_|_Z(N?K?St|n[wa]|d[la])|(vtable|typeinfo) for (std|__cxx)",
    "-lgfortran": r"_gfortran_",
    "-lpthread": r"pthread_|sem_",
    "-lm": r"c?(a?(sin|cos|tan)h?|sincos|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma"
    r"|f?abs|ceil|floor|trunc|l*round|l*rint|nearbyint|fmod|fm(in|ax|a)|nextafter)[fl]?$"
    r"|fe(get|set|clear|raise|test|hold)",
    "-ldl": r"dl(open|sym|close|error|addr|info|vsym)",
}


@rule.on(UndefinedSymbols)
def after_an_archive(fact: UndefinedSymbols) -> Finding | None:
    if not (flags := _flags(fact.symbols, fact.referrer)):
        return None
    return rule.finding(
        fact,
        f"{fact.link.headline}: {fact.referrer.rpartition('/')[2]} needs {listed(flags)} after it",
        evidence=[fact.need],
        fixes=[change(fact.build, "end the line with the system's libraries", adding(*flags))],
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if not (flags := _flags(fact.symbols, fact.referrer_name)):
        return None
    usual = " ".join(dict.fromkeys([*flags, "-lpthread", "-lm", "-ldl"]))
    return rule.finding(
        fact,
        f"{fact.referrer_name} needs {listed(flags)} after it on the link line",
        evidence=[build_evidence.undefined(fact)],
        fixes=[fix(f"end the link line with {usual}, after the archives and any --end-group")],
        cautions=[cautions.NO_UNDEFINED],
    )


def _flags(symbols: tuple[str, ...], referrer: str) -> list[str]:
    wanted = [flag for flag, pattern in _HOMES.items() if any(re.match(pattern, symbol) for symbol in symbols)]
    return wanted if is_math_library(referrer) else []
