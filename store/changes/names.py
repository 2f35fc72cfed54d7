"""What a word is where it stands: a definition, an attribute, a key, a word in a string.

Definitions, imports and scopes are the parser's. What one line binds, and the role of a word, go
by the tokens round it. Callers take a role that they have no evidence about as a reason to refuse.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from agent_time_machine.store.changes.tokens import CLOSERS, NAME, OPENERS, Syntax, Text, width
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.patterns import lazy_pattern

if TYPE_CHECKING:
    from agent_time_machine.store.syntax.source import Source

_NAME = rb"\$?(" + NAME.pattern + rb")"
_DECLARERS = b"def class function func fn fun type struct enum interface trait".split()
_PARAMETERS = lazy_pattern(
    rb"\b(?:def|function|fn|fun)\b[^(]*\(([^)]*)|\(([^()]*)\)[^()=]*=>|(\w+)\s*=>|\blambda\b([^:]*)"
)
_GO_PARAMETERS = lazy_pattern(rb"\bfunc\s*(?:\(([^)]*)\)\s*(?=\w+\())?\w*\(([^)]*)")
_INTRODUCED = lazy_pattern(rb"\b(?:var|let(?:\s+mut)?|const|local|as)\s+" + _NAME)
_LOOP = lazy_pattern(rb"\bfor\s+\(?([\w\x80-\xff\s,()]+?)\s+in\b")
_ASSIGNED = lazy_pattern(rb"([^=(]*?)(?::[^=(]+)?(?<![-+*/%&|^<>!]):?=(?![=>])(?!.*,\s*$)")
_LAST_NAME = lazy_pattern(rb"(?:^|[\s*&@(]|\b(?:self|this)\.)%s\s*$" % _NAME)
_KEY = lazy_pattern(rb"""(?m)^[ \t]*+['"]?([\w.-]++)['"]?[ \t]*+(?::=?|=(?!=))[ \t]*+\S""")
_OPERATORS = set(b"in of instanceof typeof new return await yield case else void as".split())
_LONGEST_LINE = 500


def _source(path: bytes, data: bytes) -> Source:
    """Of a file, or of a hunk in it. An undo with no later work never comes here."""
    from agent_time_machine.store.syntax.source import Source

    lines = data.removeprefix(BOM_UTF8).removesuffix(b"\n").split(b"\n") if data.strip() else []
    return Source(decode_path(path), lines, is_cut=True)


def _encoded(names: Iterable[str]) -> set[bytes]:
    return {name.encode(errors="surrogateescape") for name in names if name}


def headings(path: bytes, data: bytes) -> dict[bytes, bytes]:
    """Each function and type, with the line that has its name."""
    source = _source(path, data)
    found = (each for each in reversed(source.headings) if each.kind in ("function", "type"))
    return {name: source.lines[each.line] for each in found for name in _encoded([each.name])}


def declared(path: bytes, data: bytes) -> set[bytes]:
    """Functions and types."""
    return {*headings(path, data)}


def defined_names(path: bytes, data: bytes, *, with_imports: bool = True) -> set[bytes]:
    """Those that are declared, and what is assigned at the left margin or imported."""
    source = _source(path, data)
    own = _encoded(
        name
        for name, kind, line, *_ in source.headings
        if kind != "test" and (kind != "value" or not width(source.lines[line]))
    )
    imports = _encoded(each.alias for each in source.imports)
    return own | imports if with_imports else own - imports


def imported(path: bytes, data: bytes) -> set[bytes]:
    return _encoded(each.alias for each in _source(path, data).imports)


def _heading(line: bytes) -> tuple[str, str]:
    from agent_time_machine.store.syntax import guessing

    return guessing.heading(line.decode(errors="surrogateescape"))


def declared_on(line: bytes) -> set[bytes]:
    """The function or type that this line begins. One line is too little to parse."""
    name, kind = _heading(line)
    return _encoded([name] * (kind != "value"))


def bound(line: bytes) -> set[bytes]:
    """The names that the line declares, assigns or takes. Of `int n = size(x)`, only `n`."""
    line = line.removeprefix(BOM_UTF8)
    if len(line) > _LONGEST_LINE:
        return set()
    introduced = set(_INTRODUCED.findall(line))
    lists = [*(b"".join(groups) for groups in _PARAMETERS.findall(line)), *_LOOP.findall(line)]
    function, kind = _heading(line)
    lists += [line.partition(b"(")[2].partition(b")")[0]] * (kind == "method")
    if not introduced and (assigned := _ASSIGNED.match(line)):
        lists.append(assigned[1])
    items = (re.split(rb"[:=)]", item)[0] for each in lists for item in each.split(b","))
    found = {name for item in items for name in _LAST_NAME.findall(item)}
    # Go puts a parameter's name before its type.
    for groups in _GO_PARAMETERS.findall(line):
        found.update(*(NAME.findall(item)[:1] for item in b",".join(groups).split(b",")))
    return found | introduced | _encoded([function] * (kind != "value"))


def bound_in(path: bytes, data: bytes) -> set[bytes]:
    """With what is imported."""
    imports = imported(path, data) if b"import" in data else set()
    return imports.union(*map(bound, data.splitlines()))


def keys_in(data: bytes) -> set[bytes]:
    """What starts a line and is given a value there: `"size": 5`, `size: 5`, `size = 5`."""
    return set(_KEY.findall(data))


def is_field(line: bytes, name: bytes) -> bool:
    """It may define the name in a way that we do not know: `size int`, `size: 5`, `--size: 5`."""
    forms = (
        rb""".*['"]%s['"]\s*:""",
        rb"\s*-*%s\s*:",
        rb"\s+%s\s+[\w*\[]",
        rb"\s*(?:\w+\s+)+%s\([^;]*\)\s*$",
        rb".*: &%s\b",
    )
    is_call = re.match(rb"\s*(?:return|await|raise|yield|throw|new|go|defer)\b", line)
    return not is_call and any(re.match(form % name, line[:_LONGEST_LINE]) for form in forms)


def is_method(line: bytes) -> bool:
    """Whether it declares something that is called as an attribute."""
    has_receiver = re.search(rb"\((?:&?(?:mut )?self|cls)\b|^func \(", line)
    return bool(has_receiver or (width(line) and _heading(line)[1] == "method"))


class Uses:
    """Where these names stand in a text, and in which role."""

    def __init__(self, text: Text, names: Collection[bytes]) -> None:
        self.text = text
        self._uses: dict[bytes, list[tuple[int, str]]] = {name: [] for name in names}
        for at, name, role in _roles(text, self._uses.keys()):
            self._uses[name].append((at, role))

    def within(self, lines: range, name: bytes) -> list[tuple[int, str]]:
        """Each use's line and role, in order."""
        uses = self._uses[name]
        return uses[bisect_left(uses, (lines.start,)) : bisect_left(uses, (lines.stop,))]

    def roles(self, lines: range, name: bytes) -> frozenset[str]:
        return frozenset(role for _, role in self.within(lines, name))

    def scopes(self, at: int) -> list[range]:
        """The file, then each function that holds the line, outermost first."""
        return [range(len(self.text.lines) + 1), *self._functions[at]]

    @cached_property
    def _functions(self) -> list[list[range]]:
        found: list[list[range]] = [[] for _ in self.text.lines]
        for scope in _source(self.text.path, self.text.data).scopes:
            for around in found[scope.start : scope.stop]:
                around.append(scope)
        return found


def is_file(scope: range, text: Text) -> bool:
    """The file's scope has one line too many, to differ from that of a function which fills it."""
    return len(scope) > len(text.lines)


def _roles(text: Text, names: Collection[bytes]) -> Iterator[tuple[int, bytes, str]]:
    opened = [b""]
    # Whether the string so far has expressions in it, and how deep in their braces it is.
    is_template, braces = False, 0
    for at, tokens in enumerate(text.tokens):
        for n, token in enumerate(tokens):
            mark = token[:1] if len(token) > 1 and token[:1] in b'"#' else b""
            word = token[len(mark) :]
            if mark != b'"':
                is_template, braces = False, 0
            elif word == b"`" or (word.lower() in (b"f", b"rf", b"fr") and _starts(tokens, n)):
                is_template = True
            elif word == b"{" and (braces or (is_template and _interpolates(text, tokens, n))):
                braces += 1
            elif word == b"}" and braces:
                braces -= 1
            if token in OPENERS:
                opened.append(token)
            elif token in CLOSERS and len(opened) > 1:
                opened.pop()
            if word not in names:
                continue
            if mark == b"#":
                yield at, word, "comment"
            elif mark:
                before = b"".join(tokens[n - 1 : n])[1:]
                if braces:
                    yield at, word, _AFTER_IN_TEMPLATE.get(before, "name")
                else:
                    yield at, word, "interpolated" if before in _INTERPOLATES else "string"
            elif text.syntax is Syntax.PROSE:
                yield at, word, "name"
            elif text.syntax is Syntax.LINES:
                yield at, word, _role_by_marks(tokens, n)
            else:
                yield at, word, _role_in_code(text, at, n, opened[-1])


_INTERPOLATES = (b"$", b"{", b"(")
_AFTER_IN_TEMPLATE = {b".": "attribute", **dict.fromkeys((b"'", b'"', b"!", b":"), "string")}


def _starts(tokens: list[bytes], at: int) -> bool:
    """Whether this piece of a string is its prefix, as the `f` of `f"{n}"`."""
    return tokens[at + 1 : at + 2] == [b'""'] and (at == 0 or tokens[at - 1][:1] != b'"')


def _interpolates(text: Text, tokens: list[bytes], at: int) -> bool:
    if text.syntax is Syntax.PYTHON:
        return b'"{' not in (*tokens[at - 1 : at], *tokens[at + 1 : at + 2])
    return tokens[at - 1 : at] == [b'"$']


def _role_in_code(text: Text, at: int, n: int, bracket: bytes) -> str:
    tokens, line = text.tokens[at], text.lines[at][:_LONGEST_LINE]
    name = tokens[n]
    before, after = b"".join(tokens[n - 1 : n]), b"".join(tokens[n + 1 : n + 2])
    starts_item = before in (b"", b"(", b",", b"{")
    if (after == b"(" or before in _DECLARERS) and name in declared_on(line):
        return "declaration"
    is_member = (
        b"".join(tokens[max(n - 2, 0) : n]) in (b"->", b"::") and text.syntax is Syntax.BRACES
    )
    if is_member or (before == b"." and tokens[n - 2] != b"."):
        return "attribute"
    if before == b"$":
        return "variable"
    if b"import" in tokens[n:] or (after == b"as" and b"import" in tokens):
        return "key"
    if text.syntax is Syntax.PYTHON:
        is_keyword = bracket == b"(" and after == b"=" and starts_item and b"def" not in tokens
        return "key" if is_keyword else "name"
    is_listed = after in (b"}", b",") and (b"{" in tokens[:n] or tokens[-1] in b",}")
    if bracket == b"{" and starts_item and is_listed:
        # `{ name }` is short for `{ name: name }`. In JSX, `a={name}` is not.
        return "name" if re.search(rb"[=>]\{%s\}" % name, line) else "shorthand"
    if (after == b":" or tokens[n + 1 : n + 3] == [b"?", b":"]) and starts_item and bracket == b"{":
        # In Go, it is a field in a struct and a name in a map.
        return "key" if text.syntax is Syntax.SCRIPT else "shorthand"
    if text.syntax is Syntax.SCRIPT:
        words = [bool(NAME.match(t)) and t not in _OPERATORS for t in (before, after)]
        if len(tokens) == 1 or ((words[0] or before == b">") and (words[1] or after == b"<")):
            return "string"  # Text between JSX's tags.
        if re.search(rb"\b%s=[{\"]" % name, line):
            return "key"
    return "name"


def _role_by_marks(tokens: list[bytes], at: int) -> str:
    """In a language that we cannot read, `$dir`, `/dir`, `dir=` and `"dir"` are four things."""
    before, rest = b"".join(tokens[max(at - 99, 0) : at]), b"".join(tokens[at + 1 : at + 4]).strip()
    if mark := re.search(rb"[$@%&*./-](?=\{?\Z)", before):
        return "attribute" if mark[0] in b".@" else f"after {mark[0].decode()}"
    if before.count(b'"') % 2 or before.count(b"'") % 2:
        return "interpolated" if before.endswith(b"{") else "string"
    return "assigned" if rest[:1] == b"=" != rest[1:2] else "name"
