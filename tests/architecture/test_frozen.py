"""`@frozen` gives what `@dataclass(frozen=True)` gives, only later."""

import dataclasses
import inspect
import pickle
import sys

import pytest

from mkldoctor.actions.variables import SetVariable
from mkldoctor.frozen import frozen
from tests.architecture.source import modules


def family():
    @frozen
    class Parent:
        name: str
        notes: list = dataclasses.field(default_factory=list, compare=False)

    @frozen
    class Child(Parent):
        size: int = 1

    return Parent, Child


def test_a_subclass_that_is_used_first_has_its_parents_fields():
    parent, child = family()
    value = child("a", size=2)
    assert [field.name for field in dataclasses.fields(value)] == ["name", "notes", "size"]
    assert {value, child("a", ["other"], 2), dataclasses.replace(value, size=3)} == {value, child("a", size=3)}
    assert parent("a") != child("a")


def test_it_cannot_be_changed():
    parent, _ = family()
    with pytest.raises(dataclasses.FrozenInstanceError):
        parent("a").name = "b"


def test_a_value_from_another_process_is_whole(sandbox):
    value = SetVariable("MKL_NUM_THREADS", "2")
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    assert sandbox.run(sys.executable, "-c", program, stdin=pickle.dumps(value)).stdout == f"{value}\n"


def test_each_class_can_be_made_and_none_mixes_it_with_dataclass():
    for kind in {value for module in modules() for value in vars(module).values() if isinstance(value, type)}:
        if kind.__new__ is SetVariable.__new__:
            assert inspect.isabstract(kind) or dataclasses.is_dataclass(kind.__new__(kind))
            assert "__dataclass_fields__" not in vars(kind) or "__new__" in vars(kind), f"{kind}: use @frozen"
