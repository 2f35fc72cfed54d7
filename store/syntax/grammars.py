"""Which tree-sitter grammar reads a file, and parsing within bounds of size and time.

Nothing of tree-sitter is imported until the first parse, and then only that file's grammar.
"""

from __future__ import annotations

import importlib
import re
import time
from functools import cache
from typing import TYPE_CHECKING

from agent_time_machine.store.text.diffing import changed_spans

if TYPE_CHECKING:
    from tree_sitter import Language, Tree

# A language here is a family whose files bring each other in alike. With each grammar, by its
# package and function, are the extensions that it reads.
_LANGUAGES = {
    "python": {"python": "py pyi pyw pyx bzl"},
    "javascript": {
        "javascript": "js jsx mjs cjs",
        "typescript.language_typescript": "ts mts cts vue svelte",
        "typescript.language_tsx": "tsx",
    },
    "go": {"go": "go"},
    "rust": {"rust": "rs"},
    "c": {"c": "c m", "cpp": "h cc cpp cxx hpp hh"},
    "java": {
        "java": "java",
        "kotlin": "kt kts",
        "scala": "scala",
        "c_sharp": "cs",
        "swift": "swift",
        "php.language_php": "php",
        "": "dart",
    },
    "script": {"bash": "sh bash", "ruby": "rb", "": "pl ex exs"},
    "settings": {"": "toml yaml yml ini cfg"},
    "prose": {"": "md rst adoc"},
}
_BY_EXTENSION = {
    extension: (language, grammar)
    for language, grammars in _LANGUAGES.items()
    for grammar, extensions in grammars.items()
    for extension in extensions.split()
}
# A tree takes some 40 times the memory of its text.
LARGEST = 1_000_000
# Seconds of CPU. The largest file takes a fifth of that, but recovery from errors can be quadratic.
_PATIENCE = 1.0
_CHUNK = 4096
# These two keep their state in 1 kB, and crash the process with hundreds of levels of indentation,
# or a here document with so long a name.
_OVERFLOWS = {"python": re.compile(rb"\n[\s\\]{380}"), "ruby": re.compile(rb"<<.{250}")}
_MARKUP = re.compile(rb"(?s)(?:\A|</script>).*?(?:<script\b[^>]*+>|\Z)")


def language_of(path: str) -> str:
    return _look_up(path)[0]


def parse(path: str, data: bytes, like: tuple[bytes, Tree] | None = None) -> Tree | None:
    """None without a grammar, or past the bounds. Only what differs from `like` is read anew."""
    grammar = _look_up(path)[1]
    if not grammar or len(data) > LARGEST:
        return None
    if grammar in _OVERFLOWS and _OVERFLOWS[grammar].search(data):
        return None
    from tree_sitter import Parser

    # In these, code stands between tags, which a hunk of it does not have.
    if path.endswith((".vue", ".svelte", ".php")):
        like = None
        if grammar.startswith("php"):
            grammar += "" if b"<?" in data else "_only"
        elif b"<script" in data:
            data = _MARKUP.sub(lambda markup: re.sub(rb".", b" ", markup[0]), data)
    deadline = time.thread_time() + _PATIENCE

    def read(at: int, _: object) -> bytes:
        return data[at : at + _CHUNK] if time.thread_time() < deadline else b""

    parser = Parser(_load(grammar))
    tree = parser.parse(read, _edited(*like, data)) if like else parser.parse(read)
    return tree if time.thread_time() < deadline else None


def _look_up(path: str) -> tuple[str, str]:
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(dot and extension.lower(), ("", ""))


@cache
def _load(grammar: str) -> Language:
    from tree_sitter import Language

    package, _, function = grammar.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return Language(getattr(module, function or "language")())


def _edited(old: bytes, tree: Tree, new: bytes) -> Tree:
    """Both texts are of whole lines."""
    tree, row, done = tree.copy(), 0, 0
    for old_start, old_end, start, end in changed_spans(old, new, by_indent=False):
        row, done = row + new.count(b"\n", done, start), start
        was, now = old.count(b"\n", old_start, old_end), new.count(b"\n", start, end)
        tree.edit(start, start + old_end - old_start, end, (row, 0), (row + was, 0), (row + now, 0))
    return tree
