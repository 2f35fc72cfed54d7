import pytest

from agent_time_machine.store.syntax import grammars
from agent_time_machine.store.syntax.source import Source, references

CLASS = "class Cart {{\n  {}\n  {} {{\n    return tax(n); // fee(n)\n  }}\n}}\n"
# In each, `total` calls `tax`, and only a comment speaks of `fee`.
CARTS = {
    "py": "class Cart:\n  LIMIT = 3\n  def total(self, n):\n    return tax(n)  # fee(n)\n",
    "js": CLASS.format("LIMIT = 3;", "total(n)"),
    "ts": CLASS.format("LIMIT: number = 3;", "total<T>(n: T): number"),
    "tsx": CLASS.format("LIMIT = <b>3</b>;", "total = (n: number) =>"),
    "vue": f"<p>it's</p><script>{CLASS.format('LIMIT = 3;', 'total(n)')}</script>\n",
    "java": CLASS.format("int LIMIT = 3;", "int total(int n)"),
    "cs": CLASS.format("int LIMIT = 3;", "int total(int n)"),
    "kt": CLASS.format("val LIMIT = 3", "fun total(n: Int): Int"),
    "scala": CLASS.format("val LIMIT = 3", "def total(n: Int): Int ="),
    "swift": CLASS.format("let LIMIT = 3", "func total(n: Int) -> Int"),
    "php": "<?php " + CLASS.format("const LIMIT = 3;", "function total($n)"),
    "cpp": "struct Cart {};\nint LIMIT = 3;\nint *Cart::total(int n) {\nreturn tax(n); // fee\n}\n",
    "c": "struct Cart {};\n#define LIMIT 3\nint total(int n) {\nreturn tax(n); /* fee */\n}\n",
    "go": "type Cart struct{}\nconst LIMIT = 3\nfunc (c Cart) total() {\ntax(n) // fee\n}\n",
    "rs": "impl Cart {\nconst LIMIT: u8 = 3;\nfn total(n: u8) -> u8 {\ntax(n) // fee\n}\n}\n",
    "rb": "class Cart\n  LIMIT = 3\n  def total(n)\n    tax(n) # fee\n  end\nend\n",
    "dart": "class Cart {}\nvar LIMIT = 3;\nint total(int n) {\n  return tax(n); // fee\n}\n",
}


def read(extension, text, like=None):
    return Source(f"shop/cart.{extension}", text.encode().split(b"\n")[:-1], like)


def outline(source):
    return [(each.name, each.kind, each.start, each.end) for each in source.definitions[1:]]


@pytest.mark.parametrize("extension", CARTS)
def test_each_language_gives_its_definitions_and_their_calls(extension):
    source = read(extension, CARTS[extension])

    kinds = {each.name: each.kind for each in source.definitions[1:]}
    assert kinds == {"Cart": "type", "LIMIT": "value", "total": "function"}
    total = source.around(3)
    assert total.name == "total"
    assert references(total, total.own_lines) & {"tax", "fee"} == {"tax"}
    assert "fee" not in source.text


def test_a_shell_script_gives_its_functions():
    assert outline(read("sh", "total() {\ntax 1\n}\n")) == [("total", "function", 0, 3)]


def test_neither_a_string_nor_a_call_is_taken_for_a_definition():
    text = 'def page():\n    return """\ndef ghost():\n    pass\n"""\nrun(\n    size=1,\n)\n'

    assert outline(read("py", text)) == [("page", "function", 0, 5)]


def test_a_variable_is_no_reference_to_a_function_of_its_name():
    text = "function total({ tax }, [fee]) {\n  return `${tax} ${rate(fee)} in all`.trim();\n}\n"
    total = read("js", text).around(1)

    assert references(total, [1]) == {"rate", ".trim"}


@pytest.mark.parametrize(
    ("extension", "text", "imports"),
    [
        ("py", "def f():\n  from .a import (b as c)  # import d\n", [(".a", "b", "c")]),
        ("js", "const { b: c } = require('./a');\n", [("./a", "", ""), ("./a", "b", "c")]),
        ("ts", "import c from './a';\nf('import d');\n", [("./a", "", ""), ("./a", "", "c")]),
        ("js", "jest.mock('./a');\nawait import('./b');\n", [("./a", "", ""), ("./b", "", "")]),
        ("go", 'import (\n\tc "shop/a"\n)\n', [("shop/a", "", "c")]),
        ("rs", "mod a;\nuse a::b as c;\n", [("a", "", ""), ("", "b", "c")]),
        ("c", '#include "a.h"\n#include <b.h>\n', [("a.h", "", "")]),
    ],
)
def test_imports(extension, text, imports):
    assert read(extension, text).imports == imports


def test_broken_code_keeps_the_definitions_around_the_break():
    text = "def one():\n    return f(1,\n\ndef two():\n    return 2\n"

    assert outline(read("py", text)) == [("one", "function", 0, 2), ("two", "function", 3, 5)]


def test_a_version_that_is_made_from_another_reads_the_same():
    old = read("py", CARTS["py"] * 3)
    assert old.tree
    text = f"import a\n\n{CARTS['py']}def f():\n  'é'\n{CARTS['py'].replace('total', 'sum')}"

    made, fresh = read("py", text, old), read("py", text)

    assert (outline(made), made.text) == (outline(fresh), fresh.text)
    assert str(made.tree.root_node) == str(fresh.tree.root_node)


def test_a_parse_is_given_up_past_its_size_or_its_time(monkeypatch):
    assert grammars.parse("a.js", b"a;" * grammars.LARGEST) is None
    monkeypatch.setattr(grammars, "_PATIENCE", 0)
    source = read("js", CARTS["js"])

    assert (source.tree, source.around(3).name) == (None, "total")


def test_text_that_would_crash_a_grammar_is_not_given_to_it():
    nested = b"".join(b" " * depth + b"if a:\n" for depth in range(511)) + b" " * 511 + b"'a'\n"

    assert grammars.parse("a.py", nested) is None
    assert all(grammars.parse("a.rb", b"<<" + b"A" * n + b"\n") is None for n in range(1000, 1030))


def test_a_name_that_broken_code_lacks_is_no_reference():
    function = Source("a.py", [b"def f():", b"    if :", b"        g()"]).definitions[1]

    assert references(function, function.own_lines) == {"f", "g"}
