"""A fact, rule, pattern, clue, action or section that is only half added fails here."""

import inspect
import sys
from dataclasses import replace
from typing import get_args

import pytest

from mkldoctor.actions.base import Action, FileChange, ShellStep
from mkldoctor.discovery.facts import Setup
from mkldoctor.engine import Rule, diagnose, rules_judging
from mkldoctor.fact import Fact
from mkldoctor.load import clashes, machine_state
from mkldoctor.load.facts import MathVariables
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.patterns import PatternTable
from mkldoctor.logs.reader import LogReader, known_patterns
from mkldoctor.rules.precedence import PRECEDENCE
from mkldoctor.sections import Component, Details
from tests.architecture.source import modules, subclasses
from tests.sandbox import CHECKOUT, SCHEMA

FACTS = subclasses(Fact)
TABLES = [value for module in modules() for value in vars(module).values() if isinstance(value, PatternTable)]
PATTERNS = [pattern for table in TABLES for pattern in table]


def read(text):
    reader = LogReader(with_catalogue=False)
    for line in text.splitlines():
        reader.feed(line)
    return reader.messages()


@pytest.mark.parametrize("kind", [kind for kind in FACTS if not kind.__subclasses__()], ids=lambda kind: kind.__name__)
def test_some_rule_judges_each_fact(kind):
    assert rules_judging(kind), f"add a rule for it to rules/{kind.topics()[-1]}"


def test_rules_that_compete_for_a_fact_or_must_load_quickly_are_listed():
    wanted = {}
    for kind in FACTS:
        rules = {rule.name for rule in rules_judging(kind)}
        is_urgent = kind.__module__.startswith(("mkldoctor.load.", "mkldoctor.logs."))
        if rules and (is_urgent or (kind.max_causes and len(rules) > 1)):
            wanted[kind.__name__] = rules
    assert {name: set(order) for name, order in PRECEDENCE.items()} == wanted


def test_a_rule_in_the_wrong_folder_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "mkldoctor.rules.bench.stray", sys)
    with pytest.raises(TypeError, match="move it to rules/load"):
        Rule("mkldoctor.rules.bench.stray").on(MathVariables)


def test_a_variable_that_would_go_unnoticed_is_refused():
    with pytest.raises(ValueError, match="VARIABLE_PREFIXES"):
        MathVariables(Setup(), (), False).value("BLIS_NUM_THREADS")


def test_each_kind_of_clash_is_looked_for():
    assert set(clashes.FINDERS) == set(get_args(clashes.Kind))


@pytest.mark.parametrize("imported_first", ["mkldoctor", "mkldoctor.rules.logs.unrelated_error"])
def test_a_result_does_not_depend_on_what_was_imported(sandbox, imported_first):
    program = f"""import {imported_first}
from mkldoctor.engine import diagnose
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound
print(*(finding.rule for finding in diagnose(LinkLibrariesNotFound(("cudart",)))))"""
    assert sandbox.run(sys.executable, "-c", program).stdout == "unrelated-error\n"


def test_the_reader_has_every_pattern():
    assert set(PATTERNS) == set(known_patterns())


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.example[-60:])
def test_a_pattern_reads_its_own_example(pattern, monkeypatch):
    effects = []

    def spy(match, state):
        before = replace(state)
        message = pattern.read(match, state)
        effects.append(message or state != before)
        return message

    spied = [known._replace(read=spy) if known is pattern else known for known in known_patterns()]
    monkeypatch.setattr("mkldoctor.logs.reader.known_patterns", lambda: spied)
    read(pattern.example)
    assert any(effects), "the example must hold a cue, match the regular expression, and give a message"


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.example[-60:])
def test_the_causes_of_an_example_have_different_keys(pattern):
    for message in read(pattern.example):
        keys = [finding.key for finding in diagnose(message)]
        assert len(keys) == len(set(keys)), "give one of them a `variant`"


@pytest.mark.parametrize("clue", Clue, ids=lambda clue: clue.name)
def test_the_reader_keeps_each_clue(clue):
    (message,) = read(f"{clue.value.example}\nIllegal instruction (core dumped)")
    assert message.clues.has(clue)


def test_the_dockerfile_format_has_words_for_each_action():
    worded_singly = {"SetVariable", "ComputeVariable", "RemoveFromPath"}
    others = [kind for kind in subclasses(Action) if not issubclass(kind, FileChange | ShellStep)]
    assert {kind.__name__ for kind in others} == worded_singly


def test_each_section_is_in_the_schema_and_in_the_formats():
    common = {"schema", "status", "findings", "unknown"}
    assert set(Details.__annotations__) == set(SCHEMA.schema["properties"]) - common
    for file in ("json_sections.py", "sections/__init__.py"):
        source = (CHECKOUT / "mkldoctor/report" / file).read_text()
        missing = {key for key in Details.__annotations__ if f'details["{key}"]' not in source}
        # The text takes a report on several environments apart before it words the sections.
        assert missing <= ({"environments"} if file.startswith("sections") else set())


def test_each_collector_is_registered():
    public = [
        value for name, value in vars(machine_state).items() if inspect.isgeneratorfunction(value) and name[0] != "_"
    ]
    assert set(public) == {machine_state.machine_facts, *machine_state.COLLECTORS}, "decorate it with @collector"


def test_a_product_that_does_not_exist_is_refused():
    with pytest.raises(KeyError):
        Component("GNU OpenMP", None, "shared", "/lib/libgomp.so.1", None).is_of("libgomp")
