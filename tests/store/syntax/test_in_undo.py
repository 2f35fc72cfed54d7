"""What the undo engine asks of the parser, and when it does not."""

import subprocess
import sys

import pytest

from agent_time_machine.store.changes.checks import breaks_syntax
from agent_time_machine.store.changes.names import declared


@pytest.mark.parametrize(
    ("path", "hunk", "names"),
    [
        (b"a.js", b"const total = async (a) => a;\n// class of things\n", {b"total"}),
        (b"a.js", b"  }\n\n  total(a) {\n    tax(a);\n", {b"total"}),
        (b"a.py", b'    """\n\n    def total(\n        self,\n', {b"total"}),
        (b"a.py", b"note = 'def total(): pass'\n", set()),
        (b"a.php", b"  public function total($a) {\n  }\n", {b"total"}),
        (b"a.vue", b"function total(a) {\n}\n", {b"total"}),
        (b"a.go", b"\xef\xbb\xbf// \xff\r\nfunc (c *Cart) total() {\r\n", {b"total"}),
        (b"a.lua", b"local function total(a)\n", {b"total"}),
    ],
)
def test_a_hunk_declares_what_it_would_in_its_file(path, hunk, names):
    assert declared(path, hunk) == names


def test_a_file_whose_brackets_pair_may_still_not_parse():
    whole, half = b"switch (a) {\ncase 1: f();\n}\n", b"{\ncase 1: f();\n}\n"

    assert breaks_syntax(b"a.js", whole, half)
    assert breaks_syntax(b"a.rb", b"if a\n  b\nend\n", b"if a\n  b\n")


def test_a_file_that_is_beyond_its_grammar_is_still_held_to_its_brackets():
    macros = b"BEGIN(a) int x END {\n}\n@@\n"

    assert not breaks_syntax(b"a.c", macros, b"int y;\n" + macros)
    assert breaks_syntax(b"a.c", macros, macros + b"}\n")


@pytest.mark.slow
@pytest.mark.parametrize("words", [["list"], ["undo", "--yes"]], ids=["list", "undo"])
def test_the_parser_is_not_loaded_where_there_is_no_later_work(project, words):
    project.snapshot({"a.js": "function f() {\n  g();\n}\n", "b.js": "f();\n"})
    project.edit({"a.js": "function h(n) {\n  g(n);\n}\n", "b.js": "h(1);\n", "c.py": "x = 1\n"})
    tm = [sys.executable, "-X", "importtime", "-m", "agent_time_machine.server", *words]

    loaded = subprocess.run(tm, cwd=project.root, capture_output=True, text=True, check=True).stderr

    assert "store.workspace" in loaded
    assert "store.syntax" not in loaded and "tree_sitter" not in loaded
