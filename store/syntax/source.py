"""One version of a file: its definitions, its imports, and what each line refers to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_time_machine.store.syntax import grammars, guessing, nodes
from agent_time_machine.store.syntax.nodes import Heading, Import, lines_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

NAME = re.compile(r"[^\W\d]\w*+")
TEXT = guessing.TEXT
# Before the name of a method that an operator may call.
IMPLIED = "?"
_REFERENCE = re.compile(r"\.?(?<!\w)[^\W\d]\w*+")
_COMMENT_SIGNS = {"python": re.compile(rb"#|\"\"\"|'''"), "script": re.compile(rb"#")}
_SLASHES = re.compile(rb"/[/*]")
# Comments that a tool acts on.
DIRECTIVE = re.compile(r"#!|//go:|// \+build|//\s*@ts-")
_DOCTEST = re.compile(r"(?m)^([ \t]*+>>> .*+(?:\n[ \t]*+[^\s\"'].*+)*+)|^.++")
# Python's special methods, by the operator, node or function that calls them.
_SPECIAL = {name: name for name in ("len", "str", "repr", "hash", "copy")} | {"pickle": "reduce"}
_SPECIAL |= {"==": "eq", "!=": "ne eq", "<": "lt", ">": "gt", "<=": "le", ">=": "ge"}
_SPECIAL |= {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "subscript": "getitem setitem"}
_SPECIAL |= {"for_statement": "iter", "for_in_clause": "iter", "in": "contains"}
_SPECIAL |= {"with_statement": "enter exit"}


@dataclass(eq=False)
class Definition:
    source: Source
    name: str
    # "module", "type", "function", "test" or "value".
    kind: str
    # Indexes of lines; `end` is past the last. One that shares its only line has none.
    start: int
    end: int
    parent: Definition | None = None
    children: list[Definition] = field(default_factory=list)

    @cached_property
    def own_lines(self) -> list[int]:
        lines: list[int] = []
        at = self.start
        for child in self.children:
            lines += range(at, child.start)
            at = child.end
        return [*lines, *range(at, self.end)]

    @cached_property
    def names(self) -> set[str]:
        """The words of its own lines, and not those of a definition within it."""
        code = self.source.code
        return set(NAME.findall("\n".join([code[line] for line in self.own_lines])))

    @cached_property
    def variables(self) -> set[str]:
        """A function's own parameters and variables, and those of the functions around it."""
        if self.kind not in ("function", "test") or self.parent is None:
            return set()
        source = self.source
        head = "".join(source.code[self.start : self.start + 3])
        takes_fixtures = self.name.startswith("test") or "fixture" in head
        own, shared = set[str](), {child.name for child in self.children}
        for node in self._nodes:
            if node.type in ("global_statement", "nonlocal_statement"):
                shared.update(NAME.findall(text_of(node, source.data)))
            elif not (takes_fixtures and node.type in nodes.PARAMETERS):
                own.update(text_of(name, source.data) for name in nodes.bound(node))
        own -= shared.union(each.alias for each in source.imports if each.module[:1] == ".")
        return own | self.parent.variables - {child.name for child in self.children}

    @cached_property
    def mentions(self) -> dict[int, set[str]]:
        """The names in each of its own lines. A member's begins with a dot."""
        source, found = self.source, {line: set[str]() for line in self.own_lines}
        if source.tree is None:
            return {line: set(_REFERENCE.findall(source.code[line])) for line in found}
        special = _SPECIAL if source.language == "python" else {}
        for node in self._nodes:
            kind, names = node.type, found.get(node.start_point[0], set())
            # The parser makes up a name with no letters where one is lacking, as in `if :`.
            if kind in nodes.NAMES and node.end_byte > node.start_byte:
                kind, at = text_of(node, source.data), node.start_byte
                is_member = source.data[at - 1 : at] == b"." != source.data[at - 2 : at - 1]
                names.add(f".{kind}" if is_member else kind)
            elif kind in ("string_content", "string_fragment"):
                text = text_of(node, source.data)
                if ">>> " in text:
                    for line in found.keys() & lines_of(node):
                        found[line].update(_REFERENCE.findall(source.code[line]))
                elif " " not in text:  # As for `getattr`, or a mock.
                    names.update(_REFERENCE.findall(text), [f".{text}"] * text.isidentifier())
            elif kind in ("comparison_operator", "binary_operator") and (sign := node.child(1)):
                kind = sign.type.removeprefix("not ")
            if kind in special:
                names.update(f"{IMPLIED}__{name}__" for name in special[kind].split())
        return found

    @cached_property
    def _nodes(self) -> list[Node]:
        edges = [self.start, *(at for c in self.children for at in (c.start, c.end)), self.end]
        stretches = map(range, edges[::2], edges[1::2])
        return [node for lines in stretches for node in self.source.nodes_in(lines)]


def references(definition: Definition, lines: Iterable[int]) -> set[str]:
    """What these lines refer to outside their function."""
    mentions = definition.mentions
    return set().union(*(mentions.get(line, ()) for line in lines)) - definition.variables


class Source:
    def __init__(
        self, path: str, lines: list[bytes], like: Source | None = None, *, is_cut: bool = False
    ) -> None:
        """`like` is another version of the file, from whose tree this one is quicker to make.

        If it `is_cut`, the lines may be only a part of the file, and begin inside anything.
        """
        self.path, self.lines, self._like, self._is_cut = path, lines, like, is_cut
        self.language = grammars.language_of(path)
        self.is_code = self.language not in ("", "settings", "prose")

    @cached_property
    def data(self) -> bytes:
        return b"\n".join([*self.lines, b""])

    @cached_property
    def tree(self) -> Tree | None:
        like = self._like
        while like and "tree" not in vars(like):
            like = like._like
        earlier = (like.data, like.tree) if like and like.tree else None
        return (
            grammars.parse(self.path, self.data, earlier) if self.is_code and self.lines else None
        )

    @cached_property
    def text(self) -> str:
        """With comments and docstrings blanked. Every line keeps its number."""
        data = self.data[:-1]
        if self.tree is None:
            return guessing.without_comments(data.decode(errors="surrogateescape"), self.language)
        kept, done = [], 0
        for node in self.nodes_at(_COMMENT_SIGNS.get(self.language, _SLASHES)):
            if node.type == "string_start" and node.parent and is_docstring(node.parent):
                node = node.parent
            elif not node.type.endswith("comment"):
                node = node.parent if node.type in ("//", "/*") and node.parent else node
                if not node.type.endswith("comment"):
                    continue
            if node.start_byte >= done:
                kept += [data[done : node.start_byte].decode(errors="surrogateescape")]
                kept += [acting_part(text_of(node, data))]
                done = node.end_byte
        return "".join([*kept, data[done:].decode(errors="surrogateescape")])

    @cached_property
    def code(self) -> list[str]:
        return self.text.split("\n") if self.lines else []

    @cached_property
    def headings(self) -> list[Heading]:
        return self.headings_in(range(len(self.lines)))

    def headings_in(self, lines: range) -> list[Heading]:
        """In order, an outer one first."""
        if self.tree is None:
            found = [*guessing.headings(self.code, lines)]
        else:
            root = self.tree.root_node
            found = [*nodes.headings(root, self.data, lines)]
            if root.has_error:
                found = self._with_guesses(found, root, lines)
        return [each if each.name else each._replace(name=self.stem) for each in found]

    def _with_guesses(self, parsed: list[Heading], root: Node, lines: range) -> list[Heading]:
        parts = [root] if root.is_error or self._is_cut else nodes.children_on(root, lines)
        unread = {at for part in parts if part.has_error for at in lines_of(part) if at in lines}
        if self.language == "python":  # Recovery from an error loses track of indentation.
            parsed = [h._replace(end=guessing.block_end(self.code, h.line)) for h in parsed]
        guessed = guessing.headings(self.code, unread - {each.line for each in parsed})
        return sorted([*parsed, *guessed], key=lambda each: each.line)

    @cached_property
    def module(self) -> Definition:
        around = module = Definition(self, "", "module", 0, len(self.lines))
        above = -1
        for name, kind, line, start, end in self.headings if self.is_code else ():
            while line >= around.end and around.parent:
                around = around.parent
            start = max(start, around.children[-1].end if around.children else around.start)
            start = min(max(start, above + 1), around.end)
            made = Definition(self, name, kind, start, max(min(end, around.end), start), around)
            around.children.append(made)
            around, above = made if made.end > start else around, line
        return module

    @cached_property
    def definitions(self) -> list[Definition]:
        found = [self.module]
        for each in found:
            found += each.children
        return found

    @cached_property
    def imports(self) -> list[Import]:
        outers = dict.fromkeys(node.parent for node in self.nodes_at(nodes.IMPORT_WORDS))
        found = [each for node in outers if node for each in nodes.imports(node, self.data)]
        is_unread = self.tree is None or (self._is_cut and self.tree.root_node.has_error)
        return found + guessing.imports(self.text) if is_unread else found

    @cached_property
    def scopes(self) -> list[range]:
        """The lines of each function, with the blank ones below it. An outer one comes first."""
        root = self.tree.root_node if self.tree else None
        ends = (
            {each.start: each.stop for each in [*nodes.functions(root, self.data)][::-1]}
            if root
            else {}
        )
        if root is None or root.has_error:
            ends |= {each.line: each.end for each in self.headings if each.kind == "function"}
        for start, end in ends.items():
            blank = takewhile(lambda at: not self.code[at].strip(), range(end, len(self.lines)))
            ends[start] += len([*blank])
        return [range(*each) for each in sorted(ends.items())]

    @property
    def stem(self) -> str:
        *folders, name = self.path.split("/")
        stem = name.partition(".")[0]
        return folders[-1] if folders and stem in ("index", "__init__", "mod") else stem

    def around(self, line: int) -> Definition:
        """The innermost definition that holds the line with this index."""
        inner: Definition | None = self.module
        while inner is not None:
            outer, inner = inner, next((c for c in inner.children if c.start <= line < c.end), None)
        return outer

    def heading(self, at: int) -> tuple[str, str] | None:
        """The name and the kind of what this line defines."""
        return next((each[:2] for each in self.headings_in(range(at, at + 1))), None)

    def statements(self, line: int) -> list[Node]:
        """Those that hold the first word of the line, from the innermost out."""
        if self.tree is None or line >= len(self.lines):
            return []
        column = len(self.lines[line]) - len(self.lines[line].lstrip())
        found: list[Node] = []
        cursor, is_listed = self.tree.walk(), True
        while cursor.goto_first_child_for_point((line, column)) is not None:
            if not (node := cursor.node) or node.start_point > (line, column):
                break
            is_block = node.type in nodes.BLOCKS
            if is_listed and node.is_named and not is_block:
                found.append(node)
            is_listed = is_block
        return found[::-1]

    def nodes_at(self, pattern: re.Pattern[bytes]) -> Iterator[Node]:
        """The smallest node around each match. Far quicker than a walk through the tree."""
        if self.tree:
            find = self.tree.root_node.descendant_for_byte_range
            yield from filter(None, (find(*each.span()) for each in pattern.finditer(self.data)))

    def nodes_in(self, lines: range) -> Iterator[Node]:
        """The named nodes that begin on these lines."""
        if self.tree is None or not lines:
            return
        waiting = [*nodes.children_on(self.tree.root_node, lines)]
        inside: list[Node] = []
        while waiting:
            node = waiting.pop()
            if node.start_point[0] >= lines.start and node.end_point[0] < lines.stop:
                inside.append(node)
            elif node.start_point[0] < lines.stop:
                yield from [node] * (node.start_point[0] >= lines.start)
                waiting += nodes.children_on(node, lines)
        for node in inside:
            inside += node.named_children
        yield from inside


def is_docstring(string: Node) -> bool:
    outer = string.parent
    return outer is not None and outer.type == "expression_statement" and outer.child_count == 1


def acting_part(comment: str) -> str:
    """What a tool acts on: a directive, or a docstring's examples. Lines keep their numbers."""
    if DIRECTIVE.match(comment):
        return comment
    return _DOCTEST.sub(r"\1", comment) if ">>> " in comment else "\n" * comment.count("\n")
