"""Follow `import package` through the package's own source, as far as its course is certain.

Nothing is run. Each attempt to open a library is put to the loader model, and the code then takes the branch or
the handler that it would take for real. So a guarded or optional open ends quietly, and a required one raises.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mkldoctor.frozen import frozen
from mkldoctor.load.by_name.attempts import Attempts
from mkldoctor.load.by_name.candidates import OPENERS
from mkldoctor.load.by_name.expressions import (
    UNKNOWN,
    Class,
    Expressions,
    External,
    RaisedError,
    Scope,
    Special,
    Table,
    UndecidedError,
    external,
    forget,
    is_plain,
    truth,
)
from mkldoctor.load.by_name.modules import Modules, ModuleSource

MAX_STEPS = 20_000
_JUMPS = (ast.Return, ast.Break, ast.Continue)
_MAY_RAISE = (ast.Call, ast.Import, ast.ImportFrom, ast.Subscript)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True, eq=False)
class Function:
    node: ast.FunctionDef
    scope: Scope


@frozen
class Jump:
    statement: type[ast.stmt]  # one of _JUMPS
    value: Any = None


class ImportFollower(Expressions):
    def __init__(self, modules: Modules, attempts: Attempts, variables: Mapping[str, str], *, is_conda: bool) -> None:
        super().__init__(variables, is_conda=is_conda)
        self.entered: list[ModuleSource] = []
        self._modules = modules
        self._attempts = attempts
        self._imported: dict[str, Scope] = {}
        self._steps = 0

    def module(self, name: str) -> Any:
        """Import it, after its parents. Raises RaisedError or UndecidedError."""
        if not self._modules.is_own(name):
            return external(name)
        parent, _, last = name.rpartition(".")
        holder = self.module(parent) if parent else None
        if name not in self._imported and (source := self._modules.leading_to_an_open(name)):
            scope = self._imported[name] = Scope(source.file, {"__name__": name, "__package__": source.package})
            self.entered.append(source)
            self._block(source.tree().body, scope)
            if isinstance(holder, Scope):
                holder.names.setdefault(last, scope)
        return self._imported.get(name, UNKNOWN)

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise UndecidedError
        return super().value(node, scope)

    def call(self, function: Any, arguments: list[Any], node: ast.Call, scope: Scope) -> Any:
        if isinstance(function, External) and self._attempts.handles(function.name):
            is_global = any("GLOBAL" in ast.dump(mode) for mode in (*node.args[1:], *node.keywords))
            return self._attempts.make(function.name, arguments[0] if arguments else UNKNOWN, scope.file, is_global)
        if function in (External("sys.exit"), External("exit")):
            raise RaisedError
        if function == External("cffi.FFI"):
            return function
        if isinstance(function, Function) and self._may_open(function.node, function.scope):
            return self._enter(function, arguments, self._keywords(node, scope))
        if isinstance(function, Class):
            instance = Scope(function.scope.file)
            self._enter(Function(function.init, function.scope), [instance, *arguments], self._keywords(node, scope))
            return instance
        passed = [node.func, *node.keywords, *(argument for argument in node.args if isinstance(argument, ast.Name))]
        if function is Special.OPAQUE or any(self._may_open(part, scope) for part in passed):
            raise UndecidedError
        return UNKNOWN

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str | None, Any]:
        keywords = {keyword.arg: self.value(keyword.value, scope) for keyword in node.keywords}
        if None in keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
            raise UndecidedError
        return keywords

    def skip(self, node: ast.AST, scope: Scope) -> None:
        if self._may_open(node, scope) or any(isinstance(part, _JUMPS) for part in _own_nodes(node, loops=False)):
            raise UndecidedError
        for part in _own_nodes(node, loops=True):
            match part:
                case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name):
                    self._bind(name, UNKNOWN, scope)
                case ast.alias():
                    self._bind(part.asname or part.name, UNKNOWN, scope)
                case ast.Attribute(value=ast.Name(id=name)) if isinstance(scope.lookup(name), tuple):
                    forget(name, scope)
                case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()) if isinstance(scope.lookup(name), tuple):
                    forget(name, scope)
                case ast.Subscript(slice=ast.Constant(value=str(name)), ctx=ast.Store()):
                    self.variables[name] = UNKNOWN

    def _block(self, statements: Sequence[ast.stmt], scope: Scope) -> Jump | None:
        return next(filter(None, (self._statement(statement, scope) for statement in statements)), None)

    def _statement(self, node: ast.stmt, scope: Scope) -> Jump | None:
        match node:
            case ast.If(test=test) if (holds := truth(self.value(test, scope))) is not None:
                return self._block(node.body if holds else node.orelse, scope)
            case ast.For(iter=source) if isinstance(items := self.value(source, scope), tuple):
                return self._loop(node, tuple(dict(items)) if isinstance(items, Table) else items, scope)
            case ast.Try():
                try:
                    return self._try(node, scope)
                finally:
                    self.skip(ast.Module(node.finalbody, []), scope)
            case ast.Raise():
                raise RaisedError
            case ast.Assert(test=test) if truth(self.value(test, scope)) is False:
                raise RaisedError
            case ast.Return(value=value):
                return Jump(ast.Return, value and self.value(value, scope))
            case ast.Break() | ast.Continue():
                return Jump(type(node))
        self._straight_statement(node, scope)
        return None

    def _straight_statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Expr(value=value):
                self.value(value, scope)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, self.value(value, scope), scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign([target], self.value(value, scope), scope)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.FunctionDef(name=name, decorator_list=decorators) if all(map(_only_caches, decorators)):
                scope.names[name] = Function(node, scope)
            case ast.ClassDef(name=name) if (init := _plain_init(node)) and self._may_open(node, scope):
                scope.names[name] = Class(init, scope)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                scope.names[name] = Special.OPAQUE if self._may_open(node, scope) else UNKNOWN
            case ast.Global(names=names):
                scope.names.update({f"global {name}": True for name in names})
            case _:
                self.skip(node, scope)

    def _loop(self, node: ast.For, items: tuple[Any, ...], scope: Scope) -> Jump | None:
        for item in items:
            self._assign([node.target], item, scope)
            jump = self._block(node.body, scope)
            if jump and jump.statement is not ast.Continue:
                return jump if jump.statement is ast.Return else None
        return self._block(node.orelse, scope)

    def _try(self, node: ast.Try, scope: Scope) -> Jump | None:
        """Any handler is taken to catch any exception, which can only miss a failure and never invent one."""
        attempted = self._attempts.count
        try:
            jump = self._block(node.body, scope)
        except RaisedError:
            for handler in node.handlers:
                self._bind(handler.name or "", UNKNOWN, scope)
                try:
                    return self._block(handler.body, scope)
                except RaisedError:
                    continue
            raise
        recovers = any(not isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)
        risky = [part for statement in node.body for part in ast.walk(statement) if isinstance(part, _MAY_RAISE)]
        if recovers and not 0 < len(risky) <= self._attempts.count - attempted:  # more than the opens may have raised
            for branch in (*node.handlers, *node.orelse):
                self.skip(branch, scope)
            self._forget_constants(node.body, scope)
            return jump
        return jump or self._block(node.orelse, scope)

    def _forget_constants(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for part in (part for statement in statements for part in _own_nodes(statement, loops=True)):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store) and is_plain(scope.lookup(part.id)):
                self._bind(part.id, UNKNOWN, scope)

    def _enter(self, function: Function, arguments: list[Any], keywords: Mapping[Any, Any]) -> Any:
        if any(isinstance(part, ast.Yield | ast.YieldFrom | ast.Nonlocal) for part in ast.walk(function.node)):
            raise UndecidedError
        signature = function.node.args
        positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        defaults = [self.value(default, function.scope) for default in signature.defaults]
        names = dict.fromkeys(_assigned_locals(function.node), Special.UNBOUND)
        names.update((part.arg, UNKNOWN) for part in ast.walk(signature) if isinstance(part, ast.arg))
        names.update(zip(reversed(positional), reversed(defaults), strict=False))
        names.update(zip(positional, arguments, strict=False), **keywords)
        jump = self._block(function.node.body, Scope(function.scope.file, names, function.scope))
        return jump.value if jump else None

    def _assign(self, targets: Sequence[ast.expr], value: Any, scope: Scope) -> None:
        for target in targets:
            match target:
                case ast.Name(id=name):
                    self._bind(name, value, scope)
                case ast.Attribute(value=holder, attr=name):
                    if isinstance(module := self.value(holder, scope), Scope):
                        module.names[name] = value
                case ast.Subscript(value=holder, slice=key):
                    self.set_variable(self.value(holder, scope), self.value(key, scope))
                    if isinstance(holder, ast.Name) and isinstance(scope.lookup(holder.id), tuple):
                        forget(holder.id, scope)
                case _:
                    self.skip(target, scope)

    def _bind(self, name: str, value: Any, scope: Scope) -> None:
        is_global = f"global {name}" in scope.names
        while is_global and scope.outer:
            scope = scope.outer
        scope.names[name] = value

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module, top = self.module(alias.name), alias.name.partition(".")[0]
                self._bind(alias.asname or top, module if alias.asname else self.module(top), scope)
                continue
            origin = _absolute(node, scope)
            module = self.module(origin)
            if alias.name == "*":
                scope.names.update(_exported(module))
            elif isinstance(module, Scope) and alias.name in module.names:
                self._bind(alias.asname or alias.name, module.names[alias.name], scope)
            else:
                self._bind(alias.asname or alias.name, self.module(f"{origin}.{alias.name}"), scope)

    def _may_open(self, node: ast.AST, scope: Scope, seen: set[Function] | None = None) -> bool:
        seen = set() if seen is None else seen
        for part in ast.walk(node):
            match part:
                case ast.Attribute(attr=name) if name in OPENERS:
                    return True
                case ast.Name(id=name, ctx=ast.Load()):
                    value = scope.lookup(name)
                    if isinstance(value, Function) and value not in seen:
                        seen.add(value)
                        if self._may_open(value.node, value.scope, seen):
                            return True
                    is_opener = isinstance(value, External) and value.name.rpartition(".")[2] in OPENERS
                    if is_opener or value is Special.OPAQUE or isinstance(value, Scope | Class):
                        return True
                case ast.Import() | ast.ImportFrom():
                    names = (name for name in _modules_named(part, scope) if name not in self._imported)
                    if any(map(self._modules.leading_to_an_open, names)):
                        return True
        return False


def _own_nodes(node: ast.AST, *, loops: bool) -> Iterator[ast.AST]:
    """Its parts outside nested definitions. Unless `loops`, without the `break` and `continue` of a nested loop."""
    yield node
    for child in () if isinstance(node, _DEFINITIONS) else ast.iter_child_nodes(node):
        for part in _own_nodes(child, loops=loops):
            if loops or not (isinstance(node, ast.For | ast.While) and isinstance(part, ast.Break | ast.Continue)):
                yield part


def _assigned_locals(function: ast.FunctionDef) -> set[str]:
    parts = [part for statement in function.body for part in _own_nodes(statement, loops=True)]
    targets = (target for part in parts if isinstance(part, ast.Assign) for target in part.targets)
    declared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    return {target.id for target in targets if isinstance(target, ast.Name)} - declared


def _plain_init(node: ast.ClassDef) -> ast.FunctionDef | None:
    """Its `__init__`, if making an instance runs nothing else."""
    methods = {part.name: part for part in node.body if isinstance(part, ast.FunctionDef)}
    has_a_base = any(ast.unparse(base) != "object" for base in node.bases)
    if has_a_base or node.keywords or node.decorator_list or "__new__" in methods:
        return None
    init = methods.get("__init__")
    return init if init and not init.decorator_list else None


def _only_caches(decorator: ast.expr) -> bool:
    return "cache" in ast.dump(decorator)


def _exported(module: Any) -> dict[str, Any]:
    if module == External("ctypes"):
        return {name: External(f"ctypes.{name}") for name in ("CDLL", "PyDLL", "cdll", "pydll")}
    names = module.names if isinstance(module, Scope) else {}
    return {name: value for name, value in names.items() if not name.startswith("_")}


def _absolute(node: ast.ImportFrom, scope: Scope) -> str:
    package = str(scope.lookup("__package__")).rsplit(".", node.level - 1)[0] if node.level else ""
    return ".".join(filter(None, (package, node.module)))


def _modules_named(node: ast.Import | ast.ImportFrom, scope: Scope) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    origin = _absolute(node, scope)
    return [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
