"""What import-linter and mypy cannot hold."""

import ast
import pkgutil
from collections import Counter

import mkldoctor
from tests.architecture.source import trees

SOURCE = trees("mkldoctor", "rules")


def files_with(is_wanted):
    return {name for name, tree in SOURCE.items() if any(map(is_wanted, ast.walk(tree)))}


def test_only_the_formats_read_a_summary_or_evidence():
    readers = files_with(lambda node: isinstance(node, ast.Attribute) and node.attr in ("summary", "evidence"))
    assert {name for name in readers if not name.startswith("mkldoctor/report/")} == {"mkldoctor/finding.py"}


def test_only_the_pipeline_diagnoses():
    def imports_diagnose(node):
        return isinstance(node, ast.ImportFrom) and "diagnose" in [alias.name for alias in node.names]

    assert files_with(imports_diagnose) == {"mkldoctor/pipeline.py"}


def test_only_the_atlas_knows_what_is_a_part_of_mkl():
    knowing = files_with(lambda node: isinstance(node, ast.Constant) and node.value in ("libmkl_core", "libmkl_rt"))
    assert knowing == {"mkldoctor/atlas/mkl.py", "mkldoctor/atlas/glossary.py"}


def test_no_class_name_means_two_things():
    nodes = (node for tree in trees("mkldoctor", "rules", "tools").values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_hides_a_function_of_the_api():
    assert not {module.name for module in pkgutil.iter_modules(mkldoctor.__path__)} & set(mkldoctor.__all__)
