"""Work out the expressions that name a library: constants, string building, the platform and variables."""

from __future__ import annotations

import ast
import operator
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from mkldoctor.frozen import frozen

MAX_ITEMS = 200  # of a sequence, or characters of a string that is built


class Special(Enum):
    UNKNOWN = "could be anything"
    LIBRARY = "a library that was opened"
    NO_LIBRARY = "what `CDLL(None)` gives: the program itself, which has none of the wanted functions"
    UNBOUND = "a local variable that has not been assigned"
    OPAQUE = "code that is not followed, and may open a library"


UNKNOWN = Special.UNKNOWN


@frozen
class External:
    """Something from outside the package, by its dotted name."""

    name: str


@dataclass(eq=False)
class Scope:
    """The names of a module, or of a call."""

    file: str
    names: dict[str, Any] = field(default_factory=dict)
    outer: Scope | None = None

    def lookup(self, name: str) -> Any:
        if name in self.names:
            return self.names[name]
        return self.outer.lookup(name) if self.outer else External(name)


@dataclass(frozen=True, eq=False)
class Class:
    """One of the package's own that may open a library. Only its `__init__` is followed."""

    init: ast.FunctionDef
    scope: Scope


class Table(tuple[tuple[Any, Any], ...]):
    """The items of a dictionary whose keys are known."""


class RaisedError(Exception):
    """The code that is followed surely raises here."""


class UndecidedError(Exception):
    """What the code does next depends on something that only running it would tell."""


_CONSTANTS = {"sys.platform": "linux", "os.name": "posix", "os.sep": "/", "typing.TYPE_CHECKING": False}
_PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "os.path.join": posixpath.join,
    "platform.system": lambda: "Linux",
    "range": lambda *bounds: tuple(range(*bounds)[: MAX_ITEMS + 1]),
    "str": str,
}
_STRING_METHODS = ("startswith", "endswith", "lower", "upper", "strip", "format")
_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, holder: item in holder,
    ast.NotIn: lambda item, holder: item not in holder,
}
_ENVIRON = External("os.environ")
_FIELD_WIDTH = re.compile(r"%[^sd]|\{[^}]*[:.\[]")  # such a template could ask for any amount of memory


def truth(value: Any) -> bool | None:
    """None if it is not known."""
    if value in (Special.LIBRARY, Special.NO_LIBRARY):
        return True
    return bool(value) if is_plain(value) else None


def is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return len(value) <= MAX_ITEMS and all(not isinstance(item, tuple) and is_plain(item) for item in value)
    return value is None or isinstance(value, int) or (isinstance(value, str) and len(value) <= MAX_ITEMS)


class Expressions(ABC):
    """A value is a constant, a tuple for any sequence, or one of the classes above. None of the code is run."""

    def __init__(self, variables: Mapping[str, str], *, is_conda: bool) -> None:
        self._is_conda = is_conda
        self.variables: dict[str, Any] = dict(variables)

    @abstractmethod
    def call(self, function: Any, arguments: list[Any], node: ast.Call, scope: Scope) -> Any:
        """The result of a call that is none of the pure functions."""

    @abstractmethod
    def skip(self, node: ast.AST, scope: Scope) -> None:
        """Pass over code that may or may not run."""

    def value(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return _bound(scope.lookup(name))
            case ast.Attribute(value=holder, attr=name):
                return _attribute(self.value(holder, scope), name)
            case ast.List(elts=items) | ast.Tuple(elts=items) if not any(isinstance(x, ast.Starred) for x in items):
                return tuple(self.value(item, scope) for item in items)
            case ast.Dict(keys=[_, *_] as keys) if all(isinstance(key, ast.Constant) for key in keys):
                pairs = zip(filter(None, keys), node.values, strict=True)
                return Table((self.value(key, scope), self.value(item, scope)) for key, item in pairs)
            case ast.Call():
                return self._call(node, scope)
            case ast.BoolOp():
                return self._short_circuit(node, scope)
            case ast.IfExp(test=test) if (holds := truth(self.value(test, scope))) is not None:
                return self.value(node.body if holds else node.orelse, scope)
        return self._computed(node, scope)

    def _computed(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Subscript(value=ast.Name(id=name), slice=key) if isinstance(table := scope.lookup(name), Table):
                return dict(table).get(index, UNKNOWN) if is_plain(index := self.value(key, scope)) else UNKNOWN
            case ast.JoinedStr(values=parts):
                return _pure(lambda *texts: "".join(map(str, texts)), *(self.value(part, scope) for part in parts))
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return self.value(inner, scope)
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                return self._operation(op, self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return _pure(operator.neg, self.value(operand, scope))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                holds = truth(self.value(operand, scope))
                return UNKNOWN if holds is None else not holds
            case ast.Subscript(value=holder, slice=key) if self.value(holder, scope) == _ENVIRON:
                return self._variable(self.value(key, scope), UNKNOWN)
            case ast.ListComp(generators=[ast.comprehension(target=ast.Name(id=name), iter=source, ifs=[])]):
                if isinstance(items := self.value(source, scope), tuple) and is_plain(items):
                    return tuple(self.value(node.elt, Scope(scope.file, {name: item}, scope)) for item in items)
        self.skip(node, scope)
        return UNKNOWN

    def set_variable(self, holder: Any, name: Any) -> None:
        """After `holder[name] = ...`."""
        if holder == _ENVIRON and isinstance(name, str):
            self.variables[name] = UNKNOWN

    def _variable(self, name: Any = UNKNOWN, default: Any = None, *_: Any) -> Any:
        return self.variables.get(name, default) if isinstance(name, str) else UNKNOWN

    def _operation(self, op: ast.AST, left: Any, right: Any) -> Any:
        if right == _ENVIRON and isinstance(left, str) and self.variables.get(left) is not UNKNOWN:
            right = (left,) if left in self.variables else ()
        if right == External("sys.version") and "conda" in str(left).lower() and not self._is_conda:
            right = ""  # the usual test for a Python of conda's
        if right is None and truth(left):  # a library is compared with None
            left = True
        if type(op) not in _OPERATORS or (isinstance(op, ast.Mod) and _FIELD_WIDTH.search(str(left))):
            return UNKNOWN
        return _pure(_OPERATORS[type(op)], left, right)

    def _short_circuit(self, node: ast.BoolOp, scope: Scope) -> Any:
        for operand in node.values[:-1]:
            value = self.value(operand, scope)
            if truth(value) is None:
                self.skip(node, scope)
                return UNKNOWN
            if truth(value) == isinstance(node.op, ast.Or):
                return value
        return self.value(node.values[-1], scope)

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function = self.value(node.func, scope)
        arguments = [self.value(argument, scope) for argument in node.args]
        name = function.name if isinstance(function, External) else ""
        if name in _PURE_FUNCTIONS:
            return UNKNOWN if node.keywords else _pure(_PURE_FUNCTIONS[name], *arguments)
        if name in ("os.getenv", "os.environ.get"):
            return UNKNOWN if node.keywords else self._variable(*arguments)
        if name == "os.environ.setdefault" and arguments:
            self.set_variable(_ENVIRON, arguments[0])
        if callable(function):  # a method of a string
            return UNKNOWN if node.keywords else _pure(function, *arguments)
        match node.func:
            case ast.Attribute(value=ast.Name(id=holder)) if isinstance(scope.lookup(holder), tuple):
                forget(holder, scope)  # a list that is appended to
        return self.call(function, arguments, node, scope)


def forget(name: str, scope: Scope | None) -> None:
    while scope and name not in scope.names:
        scope = scope.outer
    if scope:
        scope.names[name] = UNKNOWN


def _bound(value: Any) -> Any:
    if value is Special.UNBOUND:
        raise RaisedError
    return value


def _attribute(holder: Any, name: str) -> Any:
    if isinstance(holder, External):
        return external(f"{holder.name}.{name}")
    if isinstance(holder, Scope):
        return holder.names.get(name, Special.OPAQUE)
    if isinstance(holder, str) and name in _STRING_METHODS and not _FIELD_WIDTH.search(holder):
        return getattr(holder, name)
    if holder is Special.NO_LIBRARY and not name.startswith("_"):
        raise RaisedError
    return Special.OPAQUE if holder is Special.OPAQUE or isinstance(holder, Class) else UNKNOWN


def external(name: str) -> Any:
    return _CONSTANTS.get(name, External(name))


def _pure(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        result = function(*arguments) if all(map(is_plain, arguments)) else UNKNOWN
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return UNKNOWN
    return result if is_plain(result) else UNKNOWN
