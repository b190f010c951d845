"""What is this symbol, library or rule?"""

from __future__ import annotations

import re
from collections.abc import Iterator

from mkldoctor.atlas import glossary, mkl
from mkldoctor.atlas.products import PRODUCTS, product_of, stem
from mkldoctor.atlas.releases import (
    libraries_with_symbol,
    releases,
    releases_with_symbol,
    sampled_products,
    symbols_near,
)
from mkldoctor.atlas.symbol_history import presence, spans
from mkldoctor.atlas.symbols import family_of, lost_c_linkage
from mkldoctor.explanations.providers import providers
from mkldoctor.finding import Report
from mkldoctor.formats.demangle import demangle
from mkldoctor.sections import Page, Record
from mkldoctor.text import listed

_RIVALS = {"mkl": ("mkl", "blas"), "blas": ("mkl", "blas"), "onednn": ("onednn",), "openmp": ("openmp",)}
_PREFIXES = ("cblas_", "dnnl_", "mkldnn_", "mkl_", "LAPACKE_", "omp_", "__kmpc_")


def explain_name(name: str) -> Report | None:
    """None if the name is not known."""
    if "_" not in name and ".so" not in name:
        from mkldoctor.engine import rule_named

        if rule := rule_named(name):
            return Report(details={"answered": True, "page": Page(rule.name, rule.page)})
    record = _library(name) or _symbol(name)
    return record and Report(details={"answered": True, "record": record})


def suggestions(name: str) -> list[str]:
    from difflib import get_close_matches

    from mkldoctor.engine import rule_names

    tail = name.partition("_")[2]
    probes = [name, name.lower(), *(prefix + tail for prefix in _PREFIXES)]
    near = {symbol for probe in probes for symbol in symbols_near(probe) if abs(len(symbol) - len(name)) < 4}
    files = {file for product in sampled_products() for release in releases(product) for file in release.files}
    return get_close_matches(name, sorted({*near, *files, *rule_names()}), cutoff=0.8)


def _symbol(given: str) -> Record | None:
    name = next(filter(libraries_with_symbol, _spellings(given)), None)
    family = family_of(name or given)
    if not family and name:
        family = PRODUCTS[next(iter(libraries_with_symbol(name)))].family
    if not family or not (name or "::" in demangle(given)):
        return None
    name, homes = name or given, libraries_with_symbol(name or given)
    advice = glossary.FAILURE_HELP[family]
    why = advice.why
    if lost_c_linkage(given):
        why = (f'{demangle(given)} is a C++ name: its header was included without extern "C", so no library has it.',)
        advice = advice._replace(what_to_do=('Wrap the #include in extern "C" { ... } and rebuild.',))
    readable = f" In C++: {demangle(name)}." if name.startswith("_Z") else ""
    rivals = [key for key in sampled_products() if PRODUCTS[key].family in _RIVALS[family] and key not in homes]
    later = glossary.successors(name) if family == "onednn" else []
    return Record(
        kind="symbol",
        name=name,
        description=glossary.describe_symbol(name, family) + readable,
        found_in=tuple(f"{presence(name, key)}: {listed(_public_first(stems))}" for key, stems in homes.items()),
        not_in=tuple(spans(releases(key)) for key in rivals),
        successors=tuple(f"{other}, in {spans(releases_with_symbol(other, 'onednn'))}" for other in later),
        on_this_machine=tuple(
            providers([library for stems in homes.values() for library in _public_first(stems)[:2]], name)
        ),
        why=why,
        what_to_do=advice.what_to_do,
    )


def _spellings(given: str) -> Iterator[str]:
    """As given; without a version or arguments; as Fortran compilers write it."""
    bare = re.split(r"[@(]", given)[0]
    yield from (given, bare, lost_c_linkage(given) or bare)
    yield from (bare.lower() + "_", bare.lower(), bare.rstrip("_"), bare.lower().rstrip("_") + "_")


def _public_first(library_stems: list[str]) -> list[str]:
    return sorted(library_stems, key=lambda name: (name != mkl.RT, name != mkl.INTEL_LP64))


def _library(given: str) -> Record | None:
    name = given.rpartition("/")[2].removeprefix("-l")
    name = (
        name
        if name.startswith("lib")
        else "lib" + {"mkl": "mkl_rt", "mklml": "mklml_intel", "onednn": "dnnl"}.get(name.lower(), name)
    )
    product, description = product_of(name), glossary.describe_library(stem(name))
    if not (product and description):
        return None
    sonames = dict.fromkeys(
        file for release in releases(product.key) for file in release.files if stem(file) == stem(name)
    )
    if not sonames and ".so" not in given:
        return None
    shipped = {soname: [release for release in releases(product.key) if soname in release.files] for soname in sonames}
    return Record(
        kind="library",
        name=name,
        description=description,
        found_in=tuple(f"{spans(having)}: {soname}" for soname, having in shipped.items()),
        not_in=(),
        successors=(),
        on_this_machine=tuple(providers([stem(name)])),
        why=glossary.LIBRARY_FAILURE_HELP.why,
        what_to_do=glossary.LIBRARY_FAILURE_HELP.what_to_do,
    )
