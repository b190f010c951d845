"""Parse a script in POSIX sh, with the bash that launchers use. Redirections and here-documents are passed over."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mkldoctor.formats.shell import syntax
from mkldoctor.formats.shell.syntax import Block, Command, ShellAssignment, Text, Word
from mkldoctor.formats.shell.words import WordReader

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#.*)?")
_KEYWORD = re.compile(r"(?:[a-z]+|[{}!]|\[\[|\]\])(?![^ \t\n;&|()<>])|;;&?|;&|&&|\|[|&]?|\(\(|[();&\n]")
_CLOSERS = ("then", "else", "elif", "fi", "do", "done", "esac", "}", ")", ";;", ";;&", ";&")
_REDIRECTION = re.compile(r"(?:\d+|&)?(<<<|<<-?|>>|[<>]&|<>|>\||[<>])(?!\()")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_FUNCTION = re.compile(r"function[ \t]+([\w:.-]+)(?:[ \t]*\([ \t]*\))?|([\w:.-]+)[ \t]*\([ \t]*\)")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>|]")
_LINE = re.compile(r"(.*)\n?")


def parse(text: str, name: str) -> Iterator[Command]:
    """One command at a time, as a shell reads them: what follows an `exec` or `exit` need not be a script."""
    parser = _ScriptParser(text, name)
    yield from parser.commands()
    if parser.at < len(text):
        raise parser.error(f"unexpected `{parser.peek()}`")


class _ScriptParser(WordReader):
    def __init__(self, text: str, name: str, depth: int = 0) -> None:
        super().__init__(text, name, depth)
        self._here_documents: list[str] = []

    def substituted(self, text: str | None) -> Block:
        if text is None:
            return self._block(")")
        with self.nested():
            return Block(list(_ScriptParser(text, self.name, self.depth).commands()))

    def commands(self) -> Iterator[Command]:
        while self._skip_lines() not in _CLOSERS and self.at < len(self.text):
            yield self._and_or()
            self._accept(";", "&")

    def peek(self) -> str:
        """The next operator, or word that may be reserved."""
        self.take(_BLANKS)
        found = _KEYWORD.match(self.text, self.at)
        return found[0] if found else ""

    def _accept(self, *keywords: str) -> str | None:
        if (keyword := self.peek()) not in keywords:
            return None
        self.at += len(keyword)
        return keyword

    def _expect(self, keyword: str) -> None:
        self._skip_lines()
        if not self._accept(keyword):
            raise self.error(f"`{keyword}` is missing")

    def _skip_lines(self) -> str:
        while self._accept("\n"):
            for delimiter in self._here_documents:
                while self.at < len(self.text) and (line := self.take(_LINE)) and line[1].lstrip("\t") != delimiter:
                    pass
            self._here_documents = []
        return self.peek()

    def _block(self, closer: str | None = None) -> Block:
        with self.nested():
            block = Block(list(self.commands()))
        if closer:
            self._expect(closer)
        return block

    def _and_or(self) -> Command:
        command = self._pipeline()
        while operator := self._accept("&&", "||"):
            self._skip_lines()
            command = syntax.AndOr(command, operator, self._pipeline())
        return command

    def _pipeline(self) -> Command:
        is_negated = bool(self._accept("!"))
        commands = [self._command()]
        while self._accept("|", "|&"):
            self._skip_lines()
            commands.append(self._command())
        return syntax.Pipeline(commands, is_negated) if is_negated or commands[1:] else commands[0]

    def _command(self) -> Command:
        self.take(_BLANKS)
        if function := self.take(_FUNCTION):
            self._skip_lines()
            with self.nested():
                return syntax.ShellFunction(function[1] or function[2], self._command())
        if (compound := self._compound()) is None:
            return self._simple()
        while self._redirection():
            pass
        return compound

    def _compound(self) -> Command | None:
        if self.peek() == "((":
            return syntax.Arithmetic(self.parenthesized())
        match keyword := self._accept("{", "(", "if", "for", "select", "while", "until", "case", "[["):
            case "{":
                return self._block("}")
            case "(":
                return self._block(")")._replace(is_subshell=True)
            case "if":
                return self._if()
            case "for" | "select":
                return self._for(asks_the_user=keyword == "select")
            case "while":
                return syntax.While(self._block("do"), self._block("done"))
            case "until":
                return syntax.While(syntax.Pipeline([self._block("do")], is_negated=True), self._block("done"))
            case "case":
                return self._case()
            case "[[":
                return self._conditional()
        return None

    def _if(self) -> Command:
        condition, then = self._block("then"), self._block()
        if self._accept("elif"):
            with self.nested():
                return syntax.If(condition, then, self._if())
        self._accept("else")
        return syntax.If(condition, then, self._block("fi"))

    def _for(self, *, asks_the_user: bool) -> Command:
        counter = syntax.Arithmetic(self.parenthesized()) if self.peek() == "((" else None
        name = "" if counter else self._written(self._required_word())
        self._skip_lines()
        words = self._words() if self._accept("in") else None
        if asks_the_user:
            words = [Word((syntax.Substitution(f"select {name}", True),), self.at, self.at)]
        self._accept(";")
        self._expect("do")
        body = self._block("done")
        return syntax.While(counter, body) if counter else syntax.For(name, words, body)

    def _case(self) -> Command:
        case = syntax.CaseClause(self._required_word(), [])
        self._expect("in")
        while self._skip_lines() != "esac":
            self._accept("(")
            patterns = [self._required_word()]
            while self._accept("|"):
                patterns.append(self._required_word())
            self._expect(")")
            case.branches.append((patterns, self._block()))
            self._accept(";;", ";;&", ";&")
        self._expect("esac")
        return case

    def _conditional(self) -> Command:
        words = []
        while self._skip_lines() != "]]":
            if operator := self.take(_TEST_OPERATOR):
                words.append(Word((Text(operator[0], False),), *operator.span()))
            else:
                words.append(self._required_word())
        self._expect("]]")
        return syntax.Conditional(words)

    def _simple(self) -> Command:
        assignments: list[ShellAssignment] = []
        words: list[Word] = []
        start = end = self.at
        while True:
            self.take(_BLANKS)
            can_assign = not words or self._written(words[0]) in syntax.DECLARATIONS
            if can_assign and (found := self.take(_ASSIGNMENT)):
                value = self._array() if self.text.startswith("(", self.at) else self.word()
                assignments.append(ShellAssignment(found[1], value, bool(found[2]), found.start(), self.at))
            elif not self._redirection():
                if (word := self.word()).start == word.end:
                    break
                words.append(word)
            end = self.at
        if end == start:
            raise self.error(f"unexpected `{self.peek().strip() or 'end'}`")
        return syntax.Simple(assignments, words, start, end)

    def _array(self) -> list[Word]:
        self.at += 1
        words = []
        while self._skip_lines() != ")":
            words.append(self._required_word())
        self._expect(")")
        return words

    def _redirection(self) -> bool:
        self.take(_BLANKS)
        if not (found := self.take(_REDIRECTION)):
            return False
        word = self._required_word()
        if found[1] in ("<<", "<<-"):
            self._here_documents.append(re.sub(r"""['"\\]""", "", self._written(word)))
        return True

    def _words(self) -> list[Word]:
        words = []
        while self.take(_BLANKS) and (word := self.word()).start < word.end:
            words.append(word)
        return words

    def _required_word(self) -> Word:
        self.take(_BLANKS)
        if (word := self.word()).start == word.end:
            raise self.error("a word is missing")
        return word

    def _written(self, word: Word) -> str:
        return self.text[word.start : word.end]
