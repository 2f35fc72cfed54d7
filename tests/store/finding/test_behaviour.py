import textwrap

import pytest

from agent_time_machine.store.finding.code.behaviour import EditKind, regions
from agent_time_machine.store.syntax.source import Source
from agent_time_machine.store.text.lines import hunks

PYTHON = '''\
import math
import typing
from typing import cast

from ctypes import cast as convert

LIMITS = [
    "low",
    "high",
]


def total(prices, rate=0.2):
    """Adds up."""
    amount = sum(prices)
    if amount == 0:
        return None
    amount += 1
    record(amount, f"{amount} in all")
    return math.floor((amount + 1) * rate), "a # b"
'''
JAVASCRIPT = """\
function total(prices, rate) {
  let amount = sum(prices);
  if (amount === 0 && /['"]/.test(rate)) {
    return null;
  }
  cache = amount;
  return { amount: amount * rate, url: 'http://x' };
}
"""
GO = "package cart\n\nfunc Total(a int) int {\n\tsum := a + 1\n\treturn sum\n}\n"
RUST = "fn total<'a>(a: &'a u8) -> u8 {\n    let sum = a + 1;\n    sum\n}\n"
CLASSES = """\
class Base:
    size = 1


class Cart(Base):
    limit = 2

    def open(self):
        return super().open({1, 2})

    def close(self):
        pass
"""
FILES = {"py": PYTHON, "class.py": CLASSES, "js": JAVASCRIPT, "go": GO, "rs": RUST}
FILES["chain.js"] = "go(a && b && c && d);\n"
FILES["pattern.py"] = 'LINE = "\\d+" + "\\n"\n'
RECORD = '    record(amount, f"{amount} in all")\n'
REST = PYTHON[PYTHON.index("    amount += 1") :]
RESULT = "{ amount: amount * rate, url: 'http://x' };"
CACHE = "  cache = amount;\n"

HARMLESS = [
    ("chain.js", "b && c && d", "(b && (c && d))"),
    ("py", "Adds up.", "Adds up.\n\n    It rounds down.\n    "),
    ("py", RECORD, f"    # Kept for later.\n\n{RECORD}"),
    ("py", "sum(prices)", "sum(\n        prices,\n    )"),
    ("py", '"a # b"', "'a # b'"),
    ("py", "amount", "subtotal"),
    ("py", "prices, rate=0.2):", "prices: list[int], rate: float = 0.2) -> tuple:"),
    ("py", "amount == 0", "not (0 != amount)"),
    ("py", "amount += 1", "amount = amount + 1"),
    ("py", "if amount == 0", "if bool(amount == 0)"),
    ("py", "sum(prices)", "cast(int, sum(prices))"),
    ("py", "sum(prices)", "typing.cast(int, sum(prices))"),
    ("py", REST, "    else:\n" + textwrap.indent(REST, "    ")),
    ("py", "return None", "nothing = None\n        return nothing"),
    ("py", "import math", "import math\nimport logging"),
    ("py", "import math", "import math\n\nUNUSED = 3"),
    ("py", "def total", "def helper(x):\n    return x + 1\n\n\ndef total"),
    *(
        ("py", RECORD, f"    {added}\n{RECORD}")
        for added in (
            *("pass", "None", "assert True", "amount = amount", "_ = len(prices)"),
            *("logger.debug('at %s', amount)", "if False:\n        return 1"),
            *("spare = 7\n    del spare", "if rate:\n        print(rate)"),
            "if rate < 0:\n        raise ValueError(rate)",
        )
    ),
    ("js", CACHE, f"  /* Kept\n     for later. */\n{CACHE}"),
    ("py", 'f"{amount} in all"', '"%s in all" % amount'),
    ("py", 'f"{amount} in all"', '"{0} in all".format(amount)'),
    ("py", "from typing import cast\n", "from typing import Any, cast\n"),
    ("py", "\nLIMITS", "\nif typing.TYPE_CHECKING:\n    import os\nLIMITS"),
    ("py", "def total", "@overload\ndef total(prices: int): ...\ndef total"),
    ("pattern.py", '"\\d+"', 'r"\\d+"'),
    ("class.py", "(Base)", "(\n    Base,\n)"),
    ("class.py", "class Base:", "class Base(object):"),
    ("class.py", "super()", "super(Cart, self)"),
    ("class.py", "size = 1", "size: int = 1"),
    ("class.py", "{1, 2}", "set([1, 2])"),
    ("js", "let amount", "var amount"),
    ("js", "amount === 0", "0 === amount"),
    ("js", CACHE, f"  const spare = 1;\n  void 0;\n  console.log(amount);\n{CACHE}"),
    ("js", "return null;", "const none = null;\n    return none;"),
    ("js", "sum(prices)", "\n    sum(prices)"),
    ("js", f"return {RESULT}", f"const all = {{\n{RESULT[1:]}\n  return all;"),
    ("js", "cache = amount;", "const kept =\n    amount;\n  cache = kept;"),
    ("go", "sum", "result"),
    ("go", "\treturn", "\t// Done.\n\tfmt.Println(sum)\n\treturn"),
    ("rs", "sum", "result"),
]
HARMFUL = [
    ("chain.js", "b && c && d", "(b || c) && d"),
    ("pattern.py", '"\\n"', 'r"\\n"'),
    ("py", '"a # b"', '"a # c"'),
    ("py", "(amount + 1) * rate", "amount + 1 * rate"),
    ("py", RECORD, ""),
    ("py", RECORD, f"    {RECORD}"),
    ("py", RECORD, f"    amount = 0\n{RECORD}"),
    ("py", RECORD, f"    prices.clear()\n{RECORD}"),
    ("py", RECORD, f"    return\n{RECORD}"),
    ("py", "    amount = sum", "    amuont = sum"),
    ("py", "total", "grand_total"),
    ("py", "rate", "tax"),
    ("py", "floor", "ceil"),
    ("py", "sum(prices)", "tf.cast(rate, sum(prices))"),
    ("py", "sum(prices)", "convert(rate, sum(prices))"),
    ("py", "sum(prices)", "bool(sum(prices))"),
    ("py", "if amount == 0", "if not amount == 0"),
    ("py", "rate=0.2", "rate=0.3"),
    ("py", '    "high",\n', ""),
    ("py", '    "high",\n', '    "high",\n    "top",\n'),
    ("py", "Adds up.", "Adds up.\n\n    >>> total([1])\n    5\n    "),
    ("py", "def total", "def __getattr__(x):\n    return 1\n\n\ndef total"),
    ("py", "def total", "@app.route\ndef home():\n    return 1\n\n\ndef total"),
    ("py", 'f"{amount} in all"', '"%r in all" % amount'),
    ("class.py", "super()", "super(Base, self)"),
    ("class.py", "limit = 2", "limit: str = 2"),
    ("class.py", "    def close(self):\n        pass", "def close(self):\n    pass"),
    ("js", "let amount = sum(prices);", "const amount = sum(prices);\n  amount += 0;"),
    ("js", "http://x", "http://y"),
    ("js", "{ amount:", "{ total:"),
    ("js", "cache = amount", "cache = rate"),
    ("js", "===", "=="),
    ("rs", "    sum\n", "    0\n"),
]


def edit_kinds(extension, old, new):
    text = FILES[extension]
    assert old in text
    before, after = (each.encode().split(b"\n") for each in (text, text.replace(old, new)))
    sources = (Source(f"cart.{extension}", lines) for lines in (before, after))
    found = regions(*sources, hunks(before, after), lambda name: name == "total")
    return {region.edit_kind for region in found}


@pytest.mark.parametrize(("extension", "old", "new"), HARMLESS)
def test_an_edit_that_cannot_change_a_result_is_told_apart(extension, old, new):
    assert edit_kinds(extension, old, new).isdisjoint({EditKind.CHANGE, EditKind.ADDITION})


@pytest.mark.parametrize(("extension", "old", "new"), HARMFUL)
def test_an_edit_that_can_is_not_mistaken_for_one(extension, old, new):
    assert edit_kinds(extension, old, new) & {EditKind.CHANGE, EditKind.ADDITION}


@pytest.mark.parametrize(
    "head", ["from sqlalchemy import cast", "def cast(kind, value):\n    return kind(value)", ""]
)
def test_a_cast_that_is_not_that_of_typing_changes_the_result(head):
    before = f"{head}\ndef price(text):\n    return text".encode().split(b"\n")
    after = [*before[:-1], b"    return cast(int, text)"]

    [region] = regions(Source("a.py", before), Source("a.py", after), hunks(before, after), bool)

    assert region.edit_kind is EditKind.CHANGE
