"""The source as syntax trees and as imported classes."""

import ast
import pkgutil
from importlib import import_module

import mkldoctor
from tests.sandbox import CHECKOUT


def trees(*folders):
    paths = (path for folder in folders for path in sorted((CHECKOUT / folder).rglob("*.py")))
    files = {str(path.relative_to(CHECKOUT)): path for path in paths}
    return {name: ast.parse(path.read_text()) for name, path in files.items() if not name.startswith("mkldoctor/rules")}


def modules():
    names = (module.name for module in pkgutil.walk_packages(mkldoctor.__path__, "mkldoctor."))
    return [import_module(name) for name in names if not name.startswith(("mkldoctor.probes", "mkldoctor.__main__"))]


def subclasses(base):
    values = (value for module in modules() for value in vars(module).values())
    found = {value for value in values if type(value) in (type, type(base)) and issubclass(value, base)}
    return sorted(found - {base}, key=lambda kind: kind.__name__)
