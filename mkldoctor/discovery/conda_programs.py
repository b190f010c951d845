"""The programs of a conda environment that may use a math library, such as R."""

from __future__ import annotations

import re
from itertools import islice

from mkldoctor.target import Package, Target

MAX_PROGRAMS = 100
_MATH_PACKAGE = re.compile(r"(lib)?(c?blas|lapacke?|openblas|blis)|mkl|onednn.*|mkl-dnn")


def conda_programs(target: Target) -> list[str]:
    """The files in `bin` and `libexec` folders of the packages that depend on one, directly or not. Nearest first."""
    if not target.environment:
        return []
    packages = {package.name: package for package in target.packages.conda}
    dependencies = {name: _dependencies(package) for name, package in packages.items()}
    users = list(filter(_MATH_PACKAGE.fullmatch, packages))
    for name in users:
        users += [user for user, needed in dependencies.items() if name in needed and user not in users]
    paths = (f"{target.environment.prefix}/{file}" for name in users for file in _program_files(packages[name]))
    programs = (path for path in paths if (binary := target.binaries.get(path)) and binary.is_program)
    return list(islice(programs, MAX_PROGRAMS))


def _dependencies(package: Package) -> set[str]:
    return set(re.findall(r'[\[,]\s*"([\w.-]+)', _json_list(package.listing, "depends")))


def _program_files(package: Package) -> list[str]:
    files = _json_list(package.listing, "files").split('"')
    return [file for file in files if file.startswith(("bin/", "libexec/")) or "/bin/" in file]


def _json_list(record: str, key: str) -> str:
    """The text of one list in a record. Parsing every record of an environment would take longer than the check."""
    start = record.find(f'"{key}"')
    end = re.compile(r'["\[]\s*\]').search(record, start) if start >= 0 else None
    return record[start : end.end()] if end else ""
