"""What import-linter and mypy cannot hold."""

import ast
import pkgutil
import re
from collections import Counter
from difflib import get_close_matches

import mkldoctor
from mkldoctor.engine import rule_names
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


def test_a_rule_that_code_names_exists():
    """A name that is nearly a rule's is a misspelt or renamed one."""
    texts = {node.value for tree in SOURCE.values() for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    names = [text for text in texts if isinstance(text, str) and re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", text)]
    rules = rule_names()
    assert [name for name in names if name not in rules and get_close_matches(name, rules, cutoff=0.85)] == []
