"""One version of a file: its code without comments, and the definitions in it.

Blocks are told by indentation, which every formatted language has, and not by a grammar.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

_LANGUAGES = {
    extension: language
    for language, extensions in {
        "python": "py pyi pyx",
        "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte",
        "go": "go",
        "rust": "rs",
        "c": "c h cc cpp cxx hpp hh m",
        "java": "java kt scala cs swift dart php",
        "script": "sh bash rb pl ex exs",
        "settings": "toml yaml yml ini cfg",
        "prose": "md rst adoc",
    }.items()
    for extension in extensions.split()
}
_TEXT = r'"(?:[^"\\\n]++|\\.)*+"?' r"|'(?:[^'\\\n]++|\\.)*+'?"
_BLOCK_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_HASHED = re.compile(rf"(?<!\S)#[^\n]*+|{_TEXT}")
_SLASHED = re.compile(rf"{_BLOCK_COMMENT}|`(?:[^`\\]++|\\.)*+`|{_TEXT}", re.DOTALL)
_SKIPPED = {
    "python": re.compile(
        r'#[^\n]*+|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?'
        rf"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|{_TEXT}",
        re.DOTALL,
    ),
    "javascript": re.compile(
        rf"{_SLASHED.pattern}|/(?<=[=(,:!&| ]/)(?! )"
        r"(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,200}\]){1,400}+/",
        re.DOTALL,
    ),
    "rust": re.compile(rf'{_BLOCK_COMMENT}|"(?:[^"\\]++|\\.)*+"?|\'(?:[^\\]|\\.)\'', re.DOTALL),
    "go": _SLASHED,
    "c": _SLASHED,
    "java": _SLASHED,
    "script": _HASHED,
    "settings": _HASHED,
}
# Comments that a tool acts on.
_DIRECTIVE = re.compile(r"#!|//go:|// \+build|//\s*@ts-")
_DOCTEST = re.compile(r"(?m)^[ \t]*+>>> .*+(?:\n[ \t]*+\S.*+)*+|^.++")
# The later lines of a long string are put this deep, so that they end no block.
DEEP = " " * 120
_LONGEST_HEADING = 300

NAME = re.compile(r"[^\W\d]\w*+")
# Before the name of a method that an operator may call.
IMPLIED = "?"
_REFERENCE = re.compile(r"\.?(?<!\w)[^\W\d]\w*+")
_SPELT = re.compile(r"[\"'](\w++)[\"']")
TEXT = re.compile(_TEXT)
_ASSIGNED = re.compile(r"(?m)(?:^\s*+|\b(?:const|let|var|for) )(\w++) (?::?= (?!require)|in |of )")
_OPERATORS = {
    "eq": "==",
    "ne": "!=",
    "lt": " < ",
    "gt": " > ",
    "le": "<=",
    "ge": ">=",
    "add": " + ",
    "sub": " - ",
    "mul": " * ",
    "truediv": " / ",
    "getitem": "[",
    "setitem": "] = ",
    "contains": " in ",
    "iter": " in ",
    "enter": "with ",
    "exit": "with ",
    "reduce": "pickle",
    **{name: f"{name}(" for name in ("len", "str", "repr", "hash", "copy")},
}
_NOT_CONTROL = r"(?!(?:if|else|for|while|switch|catch|return|match|do|new|throw|await|with)\b)"
_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w++\))?|public|private|protected|static|final|abstract"
    r"|async|unsafe|declare|typedef|override|open|data|const(?= fn)|get|set) )*+"
)
_PYTHON_HEADING = re.compile(
    r"(?:async )?def (?P<function>\w++)|class (?P<type>\w++)"
    r"|(?!(?:else|try|finally|except)\b)(?P<value>[^\W\d]\w*+) *+(?::|=(?!=))"
)
_HEADING = re.compile(
    r"(?:\w++\.)?(?:it|test|describe|suite|context)(?:\.\w++)?\(\s*+[\"'`](?P<test>.*?)[\"'`]\s*+,"
    rf"|{_MODIFIERS}(?:"
    r"(?:function\*?|fn|fun|def|func(?: \([^)]*+\))?|macro_rules!|# *+define) (?P<function>\w++)"
    r"|(?:class|struct|enum|interface|trait|type|mod|object|impl(?:<[^>]*+>)?(?: \S++ for)?)"
    r" (?P<type>\w++)(?! \**+\w++\()"
    r"|(?:(?:const|let|var) )?(?:[\w$]++\.)*+(?P<assigned>[\w$]++) *+(?::[^=(]*+)?[=:] *+"
    r"(?:async )?(?:function\b|(?:\([^)]*+\)|\w++)(?::[^=]*+)? *+=>)"
    r"|(?P<anonymous>function) *+\("
    rf"|{_NOT_CONTROL}(?:[\w<>\[\],.?:]++[ *&]++){{0,5}}(?:\w++::)?{_NOT_CONTROL}(?P<method>\w++)"
    r"\((?:[^;()\"']*+\)[^;=.]*+$|[^;()\"'{]*+$)"
    r"|(?:(?:const|let|var) )?(?:[\w<>\[\]]++[ *]++){0,3}(?:\w++\.)*+(?P<value>\w++)"
    r"(?:\[\w*+\])? *+(?::[^=]*+)?=(?!=))"
)


@dataclass(eq=False)
class Definition:
    source: Source
    name: str
    # "module", "type", "function", "test" or "value".
    kind: str
    # Indexes of lines; `end` is past the last.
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
        """Those that it mentions itself, and not in a definition within it."""
        code = self.source.code
        return set(NAME.findall("\n".join([code[line] for line in self.own_lines])))

    @cached_property
    def variables(self) -> set[str]:
        """A function's own parameters and variables, and those of the functions around it."""
        if self.kind not in ("function", "test") or self.parent is None:
            return set()
        text = "\n".join([self.source.code[line] for line in self.own_lines])
        own = set(_ASSIGNED.findall(text))
        # A test's parameters name its fixtures.
        if not self.name.startswith("test") and "fixture" not in text[:200]:
            parameters = text.partition(f"{self.name}(")[2].partition(")")[0]
            if self.source.language in ("python", "javascript"):
                own.update(re.findall(r"(?:^|,)\s*+\**+(\w++)", parameters))
        return (own | self.parent.variables) - {child.name for child in self.children}


def references(definition: Definition, lines: Iterable[int]) -> set[str]:
    """What these lines refer to outside their function. A member's name begins with a dot."""
    code = definition.source.code
    text = TEXT.sub(_interpolated, "\n".join([code[line] for line in lines]))
    found = set(_REFERENCE.findall(text))
    found |= {f".{name}" for name in _SPELT.findall(text)}
    found -= definition.variables
    if definition.source.language == "python":
        found.update(f"{IMPLIED}__{name}__" for name, sign in _OPERATORS.items() if sign in text)
    return found


def _interpolated(found: re.Match[str]) -> str:
    return " ".join(re.findall(r"\{[^{}]*+\}", found[0])) if " " in found[0] else found[0]


def language_of(path: str) -> str:
    return _LANGUAGES.get(path.rpartition(".")[2].lower(), "")


def depth(line: str) -> int:
    return len(line) - len(line.lstrip())


class Source:
    def __init__(self, path: str, lines: list[bytes]) -> None:
        self.path = path
        self.language = language_of(path)
        self.lines = lines
        self.is_code = self.language not in ("", "settings", "prose")

    @cached_property
    def text(self) -> str:
        """With comments and docstrings blanked. Every line keeps its number."""
        text = b"\n".join(self.lines).decode()
        skipped = _SKIPPED.get(self.language)
        return skipped.sub(_masked, text) if skipped else text

    @cached_property
    def code(self) -> list[str]:
        return self.text.split("\n") if self.lines else []

    @cached_property
    def module(self) -> Definition:
        module = Definition(self, "", "module", 0, len(self.code))
        around = module
        for at, line in enumerate(self.code if self.is_code else ()):
            while at >= around.end and around.parent:
                around = around.parent
            nested = around.kind in ("function", "test", "value")
            # Within a function, only another function begins a definition.
            if not line or (nested and not _may_nest(line)):
                continue
            if (heading := self.heading(at)) and not (nested and heading[1] == "value"):
                start, end = self.block(at)
                start = max(start, around.children[-1].end if around.children else around.start)
                made = Definition(self, *heading, start, min(end, around.end), around)
                around.children.append(made)
                around = made
        return module

    @cached_property
    def definitions(self) -> list[Definition]:
        found = [self.module]
        for each in found:
            found += each.children
        return found

    def around(self, line: int) -> Definition:
        """The innermost definition that holds the line with this index."""
        inner: Definition | None = self.module
        while inner is not None:
            outer, inner = inner, next((c for c in inner.children if c.start <= line < c.end), None)
        return outer

    def heading(self, at: int) -> tuple[str, str] | None:
        """The name and the kind of what this line defines."""
        pattern = _PYTHON_HEADING if self.language == "python" else _HEADING
        line = self.code[at].strip()[:_LONGEST_HEADING]
        found = pattern.match(line)
        if found is None or found.lastgroup is None:
            return None
        kind, name = found.lastgroup, found[found.lastgroup]
        if kind == "method" and not self._has_body(at):
            return None
        if kind == "anonymous" or name == "exports":
            name = self.stem
        return name, kind if kind in ("type", "test", "value") else "function"

    @property
    def stem(self) -> str:
        *folders, name = self.path.split("/")
        stem = name.partition(".")[0]
        return folders[-1] if folders and stem in ("index", "__init__", "mod") else stem

    def block(self, at: int) -> tuple[int, int]:
        """The lines of the statement that begins here, with its decorators."""
        code, own = self.code, depth(self.code[at])
        end = at + 1
        for later in range(at + 1, len(code)):
            if bare := code[later].lstrip():
                level = len(code[later]) - len(bare)
                carries_on = (level == own and bare[0] in ")]}{") or bare.startswith(("#if", "#e"))
                if level <= own and not carries_on:
                    break
                end = later + 1
        start = at
        for earlier in range(at - 1, max(at - 400, -1), -1):
            bare = code[earlier].lstrip()
            level = len(code[earlier]) - len(bare)
            if level == own and bare.startswith(("@", "#[")):
                start = earlier
            elif not bare or level < own or (level == own and bare[0] not in ")]"):
                break
        return start, end

    def _has_body(self, at: int) -> bool:
        """Tells a method's heading from a call."""
        for line in self.code[at : at + 12]:
            if line.rstrip().endswith(("{", ";", "}")):
                return line.rstrip().endswith("{") and "=>" not in line and "func" not in line
        return False


def _may_nest(line: str) -> bool:
    return "(" in line or "=>" in line or "class " in line


def _masked(found: re.Match[str]) -> str:
    text = found[0]
    comment = text[0] == "#" or text[:2] in ("//", "/*")
    if not comment and text[:3] in ('"""', "'''"):
        whole, start = found.string, found.start()
        before = whole[max(start - 2000, 0) : start].rstrip("rRuU")
        alone = not before.rpartition("\n")[2].strip()
        comment = alone and not before.rstrip().endswith(("(", ",", "[", "=", "+", "\\"))
        if comment and ">>> " in text:  # Only its examples are code.
            kept = _DOCTEST.sub(lambda part: part[0] * part[0].lstrip().startswith(">>> "), text)
            first, *rest = re.sub(r"[\"\\]", "'", kept).split("\n")
            return "\n".join([f'"{first}"', *(line and f'{DEEP}"{line}"' for line in rest)])
    if comment and not _DIRECTIVE.match(text):
        return "\n" * text.count("\n")
    if "\n" not in text:
        return text
    lines = re.sub(r"[\"\\]", "'", text).split("\n")
    return f"\n{DEEP}".join(f'"{line}"' for line in lines)
