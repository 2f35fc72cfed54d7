"""Each case is the text before the call, after it, after later work, and without the call."""

import pytest

from tests.store.changes.story import Story, undone

MERGED = {
    "the next line": (
        "a.py",
        "a = 1\nb = 1\n",
        "a = 2\nb = 1\n",
        "a = 2\nb = 3\n",
        "a = 1\nb = 3\n",
    ),
    "back between edited lines": (
        "a.py",
        "a(1)\nb(1)\nc(1)\n",
        "a(1)\nc(1)\n",
        "a(1, 2)\nc(1, 2)\n",
        "a(1, 2)\nb(1)\nc(1, 2)\n",
    ),
    "back beside a deleted line": ("a.py", "a\nb\nc\nd\n", "a\nc\nd\n", "a\nd\n", "a\nb\nd\n"),
    "a block back beside a deleted line": (
        "a.py",
        "a\nb\nif c:\n  d\ne\n",
        "a\nb\ne\n",
        "a\ne\n",
        "a\nif c:\n  d\ne\n",
    ),
    "a mark before an added line": ("a.txt", "a\n", "z\na\n", "\ufeffz\na\n", "\ufeffa\n"),
    "no ending after an added line": ("a.txt", "a\n", "a\nz\n", "a\nz", "a"),
    "lines added beyond both neighbours": (
        "a.py",
        "a\nc\n",
        "a\nb\nc\n",
        '"""\na\nb\nc\n"""\n',
        '"""\na\nc\n"""\n',
    ),
    "quotes": ("a.py", "f('a', 1)\n", "f('a', 2)\n", 'f("a", 2)\n', 'f("a", 1)\n'),
    "wrapping": ("a.py", "f(a)\n", "f(a, b)\n", "f(\n    a,\n    b,\n)\n", "f(a)\n"),
    "brackets": ("a.py", "x = a\n", "x = a + b\n", "x = (\n    a\n    + b\n)\n", "x = a\n"),
    "brackets within a chain of ands": (
        "a.js",
        "if (\n  a\n  && (b && i <= n)\n) {}\n",
        "if (\n  a\n  && (b && i < n)\n) {}\n",
        "if (\n  a &&\n  b &&\n  i < n\n) {}\n",
        "if (\n  a\n  && (b && i <= n)\n) {}\n",
    ),
    "brackets round the start of a sum": (
        "a.js",
        "y\n",
        "x = (a - b) + c\ny\n",
        "x = a - b + c\ny\n",
        "y\n",
    ),
    "brackets round an inner choice": (
        "a.js",
        "y\n",
        "x = a ? b ? c : d : e\ny\n",
        "x = a ? (b ? c : d) : e\ny\n",
        "y\n",
    ),
    "brackets round an assignment": (
        "a.js",
        "y\n",
        "while (m = f()) {}\ny\n",
        "while ((m = f())) {}\ny\n",
        "y\n",
    ),
    "brackets round a function": (
        "a.js",
        "y\n",
        "x = (function () {}());\ny\n",
        "x = (function () {})();\ny\n",
        "y\n",
    ),
    "quotes round keys": (
        "a.js",
        "y\n",
        "x = {'a': 1, '2': 3}\ny\n",
        "x = { a: 1, 2: 3 }\ny\n",
        "y\n",
    ),
    "a line for each statement": ("a.js", "y\n", "a(); b();\ny\n", "a();\nb();\ny\n", "y\n"),
    "a line for each part of a for": (
        "a.js",
        "y\n",
        "for (a; b; c) {}\ny\n",
        "for (\n  a;\n  b;\n  c\n) {}\ny\n",
        "y\n",
    ),
    "indentation": (
        "a.py",
        "if a:\n  b()\n  if c:\n    d()\n",
        "if a:\n  b()\n",
        "if a:\n    b()\n",
        "if a:\n    b()\n    if c:\n        d()\n",
    ),
    "a semicolon": (
        "a.js",
        "a()\n  .b()\nc()\n",
        "a()\nc()\n",
        "a();\nc();\n",
        "a()\n  .b()\nc();\n",
    ),
    "a dropped comma": (
        "a.js",
        "x = [\n  a,\n  b,\n]\n",
        "x = [\n  a,\n]\n",
        "x = [\n  a\n]\n",
        "x = [\n  a,\n  b,\n]\n",
    ),
    "line endings": ("a.txt", "a\nb\nc\n", "a\nc\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n"),
    "CRLF": (
        "a.ini",
        "a=1\r\nb=1\r\n",
        "a=2\r\nb=1\r\n",
        "a=2\r\nb=1\r\nc\r\n",
        "a=1\r\nb=1\r\nc\r\n",
    ),
    "a BOM": (
        "a.py",
        "\ufefff('a', 1)\n",
        "\ufefff('a', 2)\n",
        '\ufefff("a", 2)\n',
        '\ufefff("a", 1)\n',
    ),
    "a new BOM": ("a.py", "a = 1\nb\n", "a = 2\nb\n", "\ufeffa = 2\nb\n", "\ufeffa = 1\nb\n"),
    "no last newline": ("a.py", "a = 1\nb = 1", "a = 1\nb = 2", "a = 3\nb = 2", "a = 3\nb = 1"),
    "a line after the last": ("a.txt", "a\nb", "a\nB", "a\nB\nc\n", "a\nb\nc\n"),
    "Latin-1": ("a.txt", b"\xe9 1\nb\n", b"\xe9 2\nb\n", b"\xe9 2\n\xe8\n", "\udce9 1\n\udce8\n"),
    "a renamed variable": (
        "a.py",
        "n = 1\nuse(n)\nshow(n)\n",
        "n = 1\nshow(n)\n",
        "k = 1\nshow(k)\n",
        "k = 1\nuse(k)\nshow(k)\n",
    ),
    "a name renamed far away": (
        "a.py",
        "def old(): ...\na\nb\nold()\nc\n",
        "def old(): ...\na\nb\nc\n",
        "def new(): ...\na\nb\nc\n",
        "def new(): ...\na\nb\nnew()\nc\n",
    ),
    "another function's name": (
        "a.py",
        "def f(n):\n  g(n)\ndef h(n):\n  a\n  g(n)\n",
        "def f(n):\n  g(n)\ndef h(n):\n  a\n",
        "def f(k):\n  g(k)\ndef h(n):\n  a\n",
        "def f(k):\n  g(k)\ndef h(n):\n  a\n  g(n)\n",
    ),
    "a paragraph": ("a.md", "a\n\nb\n\nc\n", "a\n\n\nc\n", "a\n\nc\n", "a\n\nb\n\nc\n"),
    "bullets": ("a.md", "* a\n* b\n* c\n", "* a\n* c\n", "- a\n- c\n", "- a\n- b\n- c\n"),
    "blank lines of others": (
        "a.txt",
        "a\n\nc\n\nd\n",
        "a\n\nb\n\nc\n\nd\n",
        "a\n\nb\n\n\nd\n",
        "a\n\n\nd\n",
    ),
    "a hard break": ("a.md", "a  \nb\n", "a  \n", "a\n", "a  \nb\n"),
    "the end of a filled paragraph": (
        "a.md",
        "a b\n\nz\n",
        "a b\nc d\n\nz\n",
        "a\nb c d\n\nz\n",
        "a b\n\nz\n",
    ),
    "filled prose": (
        "a.md",
        "one two\nthree\n",
        "one 2\nthree\n",
        "one\n2 three\n",
        "one two\nthree\n",
    ),
}
REFUSED = {
    "the same words": ("a.py", "f(1)\n", "f(2)\n", "f(3)\n"),
    "other words of the line": ("a.py", "f(0, 1)\n", "f(9, 1)\n", "f(9, 2)\n"),
    "two insertions at one place": ("a.py", "a\nb\nc\n", "a\nc\n", "a\nx\nc\n"),
    "brackets that matter": ("a.py", "y\n", "x = a + b * c\ny\n", "x = (a + b) * c\ny\n"),
    "brackets after a minus": ("a.js", "y\n", "x = a - b - c\ny\n", "x = a - (b - c)\ny\n"),
    "brackets amid a sum": ("a.js", "y\n", "x = a - b + c + d\ny\n", "x = a - (b + c) + d\ny\n"),
    "brackets round an or": ("a.js", "y\n", "x = a && b || c\ny\n", "x = a && (b || c)\ny\n"),
    "brackets in a chain of tests": ("a.py", "y\n", "x = a < b < c\ny\n", "x = (a < b) < c\ny\n"),
    "a semicolon for a body": ("a.js", "y\n", "if (a) b();\ny\n", "if (a); b();\ny\n"),
    "another part of a for": ("a.js", "y\n", "for (a; ; b) {}\ny\n", "for (; a; b) {}\ny\n"),
    "a key with a nought": ("a.js", "y\n", "x = {'01': a}\ny\n", "x = {01: a}\ny\n"),
    "a comma that matters": ("a.py", "y\n", "x = (a)\ny\n", "x = (a,)\ny\n"),
    "spaces in a string": ("a.py", "y\n", "x = 'a b'\ny\n", "x = 'a  b'\ny\n"),
    "indentation that matters": ("a.py", "if a:\n  b\n", "if a:\n  b\nc\n", "if a:\n  b\n  c\n"),
    "indentation in YAML": ("a.yml", "a:\n  b: 1\n", "a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n"),
    "a line added to its block": (
        "a.py",
        "if a:\n  b\n",
        "if a:\n  b\nif c:\n  d\n",
        "if a:\n  b\nif c:\n  d\n  e\n",
    ),
    "an else": (
        "a.py",
        "if a:\n  b\n",
        "if a:\n  b\nif c:\n  d\n",
        "if a:\n  b\nif c:\n  d\nelse:\n  e\n",
    ),
    "a decorator": (
        "a.py",
        "def g(): 1\n",
        "def f(): 2\ndef g(): 1\n",
        "@x\ndef f(): 2\ndef g(): 1\n",
    ),
    "its function is gone": (
        "a.py",
        "def f():\n  a\ndef g():\n  b\n  c\n",
        "def f():\n  a\ndef g():\n  b\n",
        "def f():\n  a\n",
    ),
    "another value is no rename": (
        "a.py",
        "c = RED\nd = BLUE\n",
        "c = BLUE\nd = BLUE\n",
        "c = TAN\nd = TAN\n",
    ),
    "a word replaced in all comments": (
        "a.py",
        "# old\na\n# the old\nb\nc\n# old way\n",
        "# old\na\n# the old\nb\nc\n",
        "# new\na\n# the new\nb\nc\n",
    ),
    "an if without braces": ("a.js", "a;\nc;\n", "a;\nb;\nc;\n", "a;\nif (x)\n  b;\nc;\n"),
    "a quote in a string": ("a.py", "y\n", 's = "a\'b"\ny\n', "s = 'a\"b'\ny\n"),
    "a break after return": ("a.js", "y\n", "return a\ny\n", "return\na\ny\n"),
    "a renamed parameter": (
        "a.py",
        "def f(n):\n  n\na\nf(n=1)\nb\n",
        "def f(n):\n  n\na\nb\n",
        "def f(k):\n  k\na\nb\n",
    ),
    "renamed twice": ("a.py", "def a(): 1\n", "def b(): 1\n", "def c(): 1\n"),
    "the new name is taken": ("a.py", "n = 1\nf(n)\nk = n\n", "n = 1\nf(n)\n", "k = 1\nf(k)\n"),
    "an empty block": ("a.py", "if a:\n  b\nz\n", "if a:\n  b\n  c\nz\n", "if a:\n  c\nz\n"),
    "a line with the endings that go": ("a.txt", "a\r\nb\r\n", "a\nb\n", "a\nb\nc\n"),
    "binary": ("a.bin", "\0\na\nb\nc\nd\n", "\0\nA\nb\nc\nd\n", "\0\nA\nb\nc\nD\n"),
}


@pytest.mark.parametrize("case", MERGED)
def test_what_is_taken_back(case):
    *story, expected = MERGED[case]

    assert undone(*story) == expected


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_a_conflict(case):
    assert undone(*REFUSED[case]) is None


def test_a_conflict_has_todays_line_three_texts_and_its_cause():
    story = Story({"a.py": "x = 1\ny = 1\n"})
    call = story.edit("a.py", "y = 1", "y = 2")
    story.edit("a.py", "x = 1\n", "import os\nx = 1\n")
    cause = story.edit("a.py", "y = 2", "y = 3")
    story.edit("a.py", "import os\n", "import os\nimport re\n")

    [conflict] = story.carried(call).conflicts

    assert story.conflicts(call) == [("edited", "a.py", 4, cause)]
    assert (conflict.patch.base, conflict.today, conflict.patch.wanted) == (
        b"y = 2\n",
        b"y = 3\n",
        b"y = 1\n",
    )


def test_a_name_that_another_file_renamed_does_not_come_back():
    story = Story({"lib.py": "def helper():\n    pass\n", "app.py": "import lib\nlib.helper()\n"})
    call = story.edit("app.py", "lib.helper()\n", "")
    rename = story.edit("lib.py", "helper", "assist")

    assert story.conflicts(call) == [("renamed", "app.py", 2, rename)]


def test_both_ends_of_a_table_of_repeated_rows():
    def table(first, middle, last):
        return first + "0,0,0\n" * 6000 + middle + "0,0,0\n" * 6000 + last

    same = "0,0,0\n"
    texts = table(same, same, same), table("1\n", same, "2\n"), table("1\n", "3\n", "2\n")

    assert undone("t.csv", *texts) == table(same, "3\n", same)
