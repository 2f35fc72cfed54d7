"""A text as tokens, so that two versions can be compared without their layout.

A word in a string is marked `"word`, and one in a comment `#word`. Where indentation carries
meaning, a statement starts with a token that holds its depth.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, zip_longest

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.lines import split_lines

# A byte order mark is no part of the first word.
NAME = lazy_pattern(
    rb"(?:(?<![\w\x80-\xff])(?!\xef\xbb\xbf)|(?<=\xef\xbb\xbf))[A-Za-z_\x80-\xff][\w\x80-\xff]*"
)
OPENERS, CLOSERS = (b"(", b"[", b"{"), (b")", b"]", b"}")
_PIECE = lazy_pattern(rb"[\w\x80-\xff]+|\s+|.", re.DOTALL)
_QUOTED = rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_REST = rb"|[\w\x80-\xff]+|=>|&&|\|\||\+\+|--|<<|>>+|\*\*|[=!<>:]=+|\\\r?\n|\n|\S"
# In a language that we cannot read: quotes round text that both kinds leave as it is.
_PLAIN_QUOTES = lazy_pattern(rb"""(?<![\w"])'([^'"$`\\#]*)'(?![\w"])""")
# Outside quotes. A space matters in `key: value`, though not how many there are. It does not
# within brackets, or in a line that ends as one of a style sheet does.
_SPACES = lazy_pattern(rb"(%s)|(?<=[:,]) +| +(?=\{$)" % _QUOTED)
_CODE_SPAN = lazy_pattern(rb"(`+)(.+?)\1")
# How many lines round an excerpt are read with it.
_CONTEXT = 30
# In JavaScript, `{"a": 1, "2": 3}` and `{a: 1, 2: 3}` are the same, but `"02"` is not `02`.
_BARE_KEY = lazy_pattern(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*|0|[1-9]\d{0,14}")
_BULLET = lazy_pattern(rb"\s*(?:[-*+]|\d{1,3}[.)])\s")


class Syntax(Enum):
    PYTHON = auto()
    SCRIPT = auto()  # JavaScript and its kin: braces, and two kinds of quotes that mean the same
    BRACES = auto()
    PROSE = auto()
    LINES = auto()  # anything else: line breaks and indentation may carry meaning


_SUFFIXES = {
    Syntax.PYTHON: b"py pyi pyw bzl python",
    Syntax.SCRIPT: b"js jsx mjs cjs ts tsx mts cts javascript typescript",
    Syntax.BRACES: b"go rs c h cc cpp hpp java kt cs swift dart php zig proto json jsonc",
    Syntax.PROSE: b"md markdown mdx",
}
# Data and text, in which every space and quote counts.
_LITERAL = (b".csv", b".tsv", b".txt", b".sql")
_SYNTAX = {suffix: syntax for syntax, all_ in _SUFFIXES.items() for suffix in all_.split()}
_COMMENT = rb"(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<string>`(?:\\.|[^`\\])*+`|" + _QUOTED
_LEXERS = {
    Syntax.PYTHON: rb"(?P<comment>#[^\n]*)|(?P<string>(?i:[rbuf]{0,2})"
    rb"""(?:(?P<q>"{3}|'{3})(?:\\.|[^\\])*?(?P=q)|""" + _QUOTED + rb"))" + _REST,
    Syntax.SCRIPT: _COMMENT + rb")|(?P<regex>(?:(?<=[(,=:!&|?\s]))/(?![\s=])"
    rb"(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/)" + _REST,
    # In Rust, `&'a` and `<'a>` start no string.
    Syntax.BRACES: rb"(?<=[<&])'(?=\w+[^'\w])|" + _COMMENT + rb")" + _REST,
}
# How tightly operators bind, where languages agree. Nought is for what ends an expression.
_BINDING = {
    token: level
    for level, tokens in enumerate(
        (
            b"( [ { ) ] } , ; : = := => return",
            b"? if else elif while lambda for yield assert with",
            b"|| or",
            b"&& and",
            b"not",
            b"== != === !== < > <= >= in is instanceof",
            b"+ -",
            b"* / %",
        )
    )
    for token in tokens.split()
}
_TIGHTEST = 9
_LOGICAL = {_BINDING[b"||"], _BINDING[b"&&"]}
_ARITHMETIC = {_BINDING[b"+"], _BINDING[b"*"]}
_BEFORE_TUPLE = {b"import", b"return", b"="}
_UNRANKED = {b"&", b"|", b"^", b"<<", b">>", b">>>", b"**", b"@", b"as", b"await", b"new"}


def syntax_of(path: bytes) -> Syntax:
    _, dot, suffix = path.rpartition(b".")
    return _SYNTAX.get(dot and suffix.lower(), Syntax.LINES)


def is_literal(path: bytes) -> bool:
    return path.lower().endswith(_LITERAL)


def letters(text: bytes) -> bytes:
    """What no formatter changes, for a quick comparison."""
    return re.sub(rb"[^a-z0-9\x80-\xff]", b"", text.lower())


def indent_of(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def width(line: bytes) -> int:
    return len(indent_of(line).expandtabs())


class Text:
    def __init__(self, data: bytes, path: bytes) -> None:
        self.data, self.path, self.syntax = data, path, syntax_of(path)
        self.lines = split_lines(data)
        self.offsets = list(accumulate(map(len, self.lines), initial=0))
        # The lines that are not blank.
        self.solid = [at for at, line in enumerate(self.lines) if line.strip()]

    @cached_property
    def tokens(self) -> list[list[bytes]]:
        """For each line."""
        data = self.data.removeprefix(codecs.BOM_UTF8)
        found: list[list[bytes]] = [[] for _ in range(len(self.lines) + 1)]
        if self.syntax in _LEXERS:
            _lex_code(data, self.syntax, found)
        else:
            _lex_lines(data, self.syntax, found, is_literal(self.path))
        return found

    @cached_property
    def essence(self) -> tuple[list[list[bytes]], list[int]]:
        """Each line's tokens less those that are layout, and the brackets of layout open at it."""
        flat = [(at, token) for at, line in enumerate(self.tokens) for token in line]
        layout = _layout(flat, self.syntax) if self.syntax in _LEXERS else set()
        kept: list[list[bytes]] = [[] for _ in self.tokens]
        opened = [0] * len(self.tokens)
        for number, (at, token) in enumerate(flat):
            if number not in layout:
                kept[at].append(token)
            else:
                opened[at] += (token == b"(") - (token == b")")
        return kept, list(accumulate(opened, initial=0))

    def excerpt(self, lines: range, data: bytes) -> tuple[Text, range]:
        """`data` in place of `lines`, with enough round it to be read rightly, and its lines."""
        start = self._edge(range(lines.start - 1, -1, -1), 0)
        stop = self._edge(range(lines.stop + 1, len(self.lines)), len(self.lines))
        above = self.lines[start : lines.start]
        # Stand-ins for the lines under which it is indented, so that each depth stays the same.
        for at in reversed(range(start)) if above and width(above[0]) else ():
            if self._is_edge(at) and width(self.lines[at]) < width(above[0]):
                above.insert(0, indent_of(self.lines[at]) + b"x\n")
                if not width(above[0]):
                    break
        if above and not above[-1].endswith(b"\n"):
            data = data.removeprefix(b"\r").removeprefix(b"\n")
            above[-1] += b"\n"
        whole = b"".join([*above, data, *self.lines[lines.stop : stop + 1]])
        text = Text(whole, self.path)
        return text, range(len(above), len(above) + len(split_lines(data)))

    def _edge(self, onward: range, otherwise: int) -> int:
        """The nearest line at the margin that is outside any string, or any such far enough."""
        edges = (at for at in onward if self._is_edge(at))
        far = (at for at in edges if not width(self.lines[at]) or abs(at - onward[0]) > _CONTEXT)
        return next(far, otherwise)

    def _is_edge(self, at: int) -> bool:
        first = b"".join(self.tokens[at][:1])[:1]
        if self.syntax is Syntax.PROSE:
            return first == b"#" and at not in self.fenced
        if self.syntax in (Syntax.PYTHON, Syntax.LINES):
            return first == b"\n"
        return first.isalpha()

    @cached_property
    def fenced(self) -> set[int]:
        """The lines of code in prose."""
        return {at for at, _ in _fenced(self.lines)} if self.syntax is Syntax.PROSE else set()

    def is_inside_string(self, at: int) -> bool:
        return at > 0 and self.tokens[at - 1][-1:] == [b'"\n']


def _depth(widths: list[int], line: bytes) -> bytes:
    while widths[-1] > width(line):
        widths.pop()
    if widths[-1] < width(line):
        widths.append(width(line))
    return b"\n%d" % len(widths)


def _lex_lines(data: bytes, syntax: Syntax, found: list[list[bytes]], is_literal: bool) -> None:
    widths, lines = [0], split_lines(data)
    code = dict(_fenced(lines)) if syntax is Syntax.PROSE else {}
    for at, (line, tokens) in enumerate(zip(lines, found, strict=False)):
        if at in code or not line.strip():
            tokens += code.get(at, [])
            continue
        if syntax is Syntax.LINES:
            bare = line.strip() if is_literal else _without_layout(line.strip())
            tokens += [_depth(widths, line), *_PIECE.findall(bare)]
            continue
        if bullet := _BULLET.match(line):
            tokens.append(_depth(widths, line) + b"-" * (bullet[0].strip() in b"-*+"))
            line = line[bullet.end() :]
        parts = _CODE_SPAN.split(line)
        for prose, span in zip_longest(parts[::3], parts[2::3]):
            prose = re.sub(rb"\\(?=\W|_)", b"", re.sub(rb"-{3,}", b"-", prose))
            prose = re.sub(rb"\b_+|_+\b", lambda marks: b"*" * len(marks[0]), prose)
            tokens += [piece for piece in _PIECE.findall(prose) if piece.strip()]
            if span:
                tokens += [b"`", *_PIECE.findall(b" ".join(span.split())), b"`"]


def _without_layout(line: bytes) -> bytes:
    line = _PLAIN_QUOTES.sub(rb'"\1"', line)

    def needed(match: re.Match[bytes]) -> bytes:
        before = line[max(match.start() - 200, 0) : match.start()]
        is_inside = sum(map(before.count, OPENERS)) > sum(map(before.count, CLOSERS))
        return match[1] or (b"" if is_inside or line[-1] in b";{}" else b" ")

    return _SPACES.sub(needed, line)


def _fenced(lines: list[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """Formatters of Markdown also format the code in it. Its layout is left out at once."""
    fences = [at for at, line in enumerate(lines) if line.lstrip().startswith((b"```", b"~~~"))]
    for start, end in zip(fences[::2], fences[1::2], strict=False):
        text = Text(b"".join(lines[start + 1 : end]), b"." + lines[start].strip().strip(b"`~ "))
        yield from enumerate(text.essence[0][:-1], start + 1)


def _lex_code(data: bytes, syntax: Syntax, found: list[list[bytes]]) -> None:
    lines, widths = split_lines(data), [0]
    at = brackets = 0
    starts = True
    for match in re.finditer(_LEXERS[syntax], data, re.DOTALL):
        token, kind = match[0], match.lastgroup
        if token[-1] == 10 and kind is None:
            if syntax is Syntax.SCRIPT and found[at][-1:] == [b"return"]:
                found[at].append(b";")  # The line break ends the statement.
            at, starts = at + 1, starts or (token == b"\n" and brackets <= 0)
            continue
        if starts and kind != "comment" and syntax is Syntax.PYTHON:
            found[at].append(_depth(widths, lines[at]))
            starts, kind = False, "comment" if match["q"] else kind
        if kind is None or kind == "regex":
            brackets += (token in OPENERS) - (token in CLOSERS)
            found[at].append(token.lower() if token[:1].isdigit() else token)
            at += token.count(b"\n")
            continue
        if syntax is not Syntax.BRACES:
            token = re.sub(rb"""\\(['"])""", rb"\1", token.removeprefix(b"u"))
            token = re.sub(rb"(?s)\A(\w*)('{3}|')(.*)\2\Z", _double_quoted, token)
        is_key = syntax is Syntax.SCRIPT and data.startswith(b":", match.end())
        is_key = is_key and found[at][-1:] in ([], [b"{"], [b","])
        if is_key and kind == "string" and _BARE_KEY.fullmatch(token[1:-1]):
            found[at].append(token[1:-1])
            continue
        for number, part in enumerate(token.replace(b"\r\n", b"\n").split(b"\n")):
            if number and kind == "string":
                found[at].append(b'"\n')
            at += number > 0
            if kind == "string":
                found[at] += [b'"' + piece for piece in _PIECE.findall(part)]
            else:
                found[at] += [b"#" + piece for piece in _PIECE.findall(part) if piece.strip()]


def _double_quoted(match: re.Match[bytes]) -> bytes:
    quotes = b'"' * len(match[2])
    return match[1] + quotes + match[3] + quotes


def _layout(flat: list[tuple[int, bytes]], syntax: Syntax) -> set[int]:
    """The commas, semicolons and brackets that a formatter may add or drop."""
    code = [(n, token) for n, (_, token) in enumerate(flat) if token[0] != 35]
    tokens = [*(token for _, token in code), b";"]
    found: set[int] = set()
    # For each open bracket: where it is, the loosest operator in it, and how many commas.
    stack = [[-1, _TIGHTEST, 0]]
    # Where the body of the last `if` or `for` starts. A semicolon there is all of that body.
    body = -1
    for i, (number, token) in enumerate(code):
        top, following = stack[-1], tokens[i + 1]
        if token in OPENERS:
            stack.append([i, _TIGHTEST, 0])
        elif token in CLOSERS and len(stack) > 1:
            start, loosest, commas = stack.pop()
            body = i + 1 if tokens[start - 1] in (b"if", b"for") else body
            is_bare_tuple = syntax is Syntax.PYTHON and tokens[start - 1] in _BEFORE_TUPLE
            is_bare_tuple &= following[:1] in b"\n;" and (commas > 1 or tokens[i - 1] != b",")
            if token == b")" and (
                is_bare_tuple if commas else _needless(tokens, start, i, loosest, syntax)
            ):
                found |= {code[start][0], number}
        elif token == b",":
            # In `(1,)` and `x[1,]` the comma makes a tuple.
            is_call = tokens[top[0]] == b"(" and _is_operand(tokens[top[0] - 1])
            is_list = tokens[top[0]] != b"(" and not _is_operand(tokens[top[0] - 1])
            if following in CLOSERS and (top[2] or is_call or is_list or following == b"}"):
                found.add(number)
            top[2] += 1
        elif token == b";" and syntax is Syntax.SCRIPT and i != body:
            # Without it, a next line such as `.then()` or `[1].map()` would join the statement.
            is_apart = following[:1].isalnum() or following[:1] in b'"$_'
            is_last = following in (b"}", b";") or is_apart
            # Those in the head of a `for` say which part is which.
            if is_last and tokens[i - 1] != b"return" and tokens[top[0]] != b"(":
                found.add(number)
        elif token in _BINDING or token in _UNRANKED:
            top[1] = min(top[1], _BINDING.get(token, 0))
    return found


def _is_operand(token: bytes) -> bool:
    return token in CLOSERS or (token not in _BINDING and bool(NAME.match(token)))


def _needless(tokens: list[bytes], start: int, end: int, loosest: int, syntax: Syntax) -> bool:
    """`x = (a + b)` and `(a * b) + c` say the same without brackets. `(a + b) * c` does not."""
    before, after = tokens[start - 1], tokens[end + 1]
    if after == b"=>":
        return end == start + 2
    if tokens[start + 1] == b"{" and before == b"=>":  # Without them, it would be a body.
        return False
    if end == start + 1 or _is_operand(before):
        return False
    is_script = syntax is Syntax.SCRIPT
    if is_script and tokens[start + 1] == b"function" and loosest == _TIGHTEST:
        return True  # `(function () {})()` and `(function () {}())`
    if after in OPENERS[:2]:
        return False
    if is_script and before in (b"if", b"while") and after == b"{":
        return True  # `while (a = b) {` and `while ((a = b)) {`
    if is_script and (before, after) == (b"?", b":") and tokens[start - 2] != b"?":
        return True  # `a ? (b ? c : d) : e`
    left, right = (0 if t[0] == 10 else _BINDING.get(t, _TIGHTEST) for t in (before, after))
    around = max(left, right)
    # `a && (b && c)` and `(a - b) - c`, but not `a - (b - c)` or `(a < b) < c`.
    if around == loosest and (loosest in _LOGICAL or (loosest in _ARITHMETIC and left < right)):
        return True
    return around == 0 or around < loosest < _TIGHTEST or around == 1 < loosest
