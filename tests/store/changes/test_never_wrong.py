"""Later work that could pass for something else. The referee is that work without the call.

In each text, `«a|b»` is `a` before the call and `b` after it. The later work is a list of steps,
each a list of regular expressions with their replacements.
"""

import re

import pytest

from tests.store.changes.story import SHIP, TAX, Story, module

JAVA = (
    "class A {\n    void audit(int size) {\n        a();\n«        %s\n|»        b();\n    }\n}\n"
)
TWO_NAMES = (
    "def save(x):\n    pass\ndef load(x):\n    pass\na()\n«save(load(1))\n|»b()\nsave(2)\nload(3)\n"
)

TAKEN_BACK = {
    "the next line rewritten": ("a.py", "a()\n«b()\n|»c(1)\n", [[(r"c\(1\)", "other = thing")]]),
    "the line before rewritten": ("a.txt", "one\n«two\n|»three\n", [[("one", "PERSON")]]),
    "another builtin elsewhere": (
        "a.py",
        "def a(x):\n    return min(x)\ndef c(x):\n    b()\n«    min(x)\n|»    d()\n",
        [[("return min", "return max")]],
    ),
    "a Java method": ("A.java", JAVA % "audit(1);", [[("audit", "record")]]),
    "a Java parameter": ("A.java", JAVA % "log(size);", [[("size", "length")]]),
    "a shell function": ("a.sh", "tidy() {\n  rm x\n}\na\n«tidy\n|»b\n", [[("tidy", "clean")]]),
    "a Cyrillic name": ("a.py", "def да(x):\n    pass\na()\n«да(1)\n|»b()\n", [[("да", "нет")]]),
    "a name with a dollar": (
        "a.js",
        "let $a = q();\nf($a);\n«g($a);\n|»h();\n",
        [[(r"\$a", "$b")]],
    ),
    "a name in an f-string": (
        "a.py",
        "def f(xs):\n    a(xs)\n«    print(f'{len(xs)}')\n|»    b()\n",
        [[("xs", "ys")]],
    ),
    "a name beside lifetimes": (
        "a.rs",
        "fn f<'a>(xs: &'a str) {\n    a(xs);\n«    log(xs);\n|»    b();\n}\n",
        [[("xs", "ys")]],
    ),
    "an attribute beside a parameter": (
        "a.py",
        "class A:\n    def f(self, n):\n        self.n = n\n        a(self.n)\n"
        "«        log(self.n)\n|»        b()\n",
        [[(r"self\.n", "self._n")]],
    ),
    "two renames in turn": (
        "a.py",
        TWO_NAMES,
        [
            [("def save", "def put")],
            [("def load", "def get")],
            [("save", "put")],
            [("load", "get")],
        ],
    ),
    "an import that was sorted": (
        "a.py",
        "import re\nimport sys\n«|import os\n»\nrun()\n",
        [[(r"(?s)\A(.*)(import os\n)", r"\2\1")]],
    ),
    "a key added after the last": (
        "a.json",
        '{\n  "a": «1|2»\n}\n',
        [[(r"\n}", ',\n  "c": 4\n}')]],
    ),
    "a key added after the call's": (
        "a.json",
        '{\n  "a": 1«|,\n  "b": 2»\n}\n',
        [[(r"\n}", ',\n  "c": 4\n}')]],
    ),
    "a line after two": ("a.yml", "a: 1\n«|b: 1\nc: 1\n»z: 2\n", [[("z:", "d: 1\nz:")]]),
    "YAML indented anew": ("a.yml", "a:\n    b: «1|7»\n    c: 2\n", [[("    ", "  ")]]),
    "Ruby's quotes": ("a.rb", "a = 'x'\nb = '«y|w»'\n", [[("'", '"')]]),
    "spaces in CSS": ("a.css", "a{\n  color:«red|blue»;\n}\n", [[(":", ": "), ("{", " {")]]),
    "a mark on a blank line": (
        "a.py",
        "«|\ufeff»\nimport os\n",
        [[("import", "import re\nimport")]],
    ),
}
NOT_WRONG = {
    "a name after a mark": (
        "a.py",
        "\ufeffLIMIT = 5\na()\n«f(LIMIT)\n|»b()\n",
        [[("LIMIT", "CAP")]],
    ),
    "another function in its place": (
        "a.py",
        "def backup(p):\n    copy(p, aside)\na()\n«backup(1)\n|»b()\n",
        [[(r"def backup.*\n.*", "def purge(p):\n    remove(tree)")]],
    ),
    "another value in its place": (
        "a.py",
        "def f(p):\n    size = p.size\n    a(size)\n    b()\n«    check(size)\n|»    c()\n",
        [[("size = p.size", "owner = find(p)"), (r"a\(size", "a(owner")]],
    ),
    "parameters named like a builtin": (
        "a.py",
        "def a(id):\n    f(id)\ndef b(id):\n    g(id)\ndef c(x):\n    h()\n«    id(x)\n|»    k()\n",
        [[(r"id\)", "key)")]],
    ),
    "a string that is spelt the same": (
        "a.py",
        "def f(r):\n    user = a('user')\n    b(user)\n«    c(r['user'])\n|»    d()\n",
        [[(r"user(?!'])", "owner")]],
    ),
    "an attribute with a namesake": (
        "a.py",
        "class A:\n    def f(self, p):\n        self.name = p.name\n        a()\n"
        "«        log(self.name)\n|»        b()\n",
        [[(r"self\.name", "self.title")]],
    ),
    "a name in a string of Ruby": (
        "a.rb",
        'def f(name)\n  a(name, "bad name")\n  b\n«  puts "#{name}"\n|»  c\nend\n',
        [[("(?<!bad )name", "label")]],
    ),
    "a variable made an attribute": (
        "a.py",
        "def f(self):\n    n = 0\n    a()\n«    log(n)\n|»    b()\n",
        [[(r"\bn\b", "self.n")]],
    ),
    "a later call of the function that the call renamed": (
        "a.py",
        "def «save|put»(x):\n    pass\na()\nb()\n",
        [[(r"(?s)def (\w+).*", r"\g<0>\1(4)\n")]],
    ),
    "a here-document": (
        "a.sh",
        "if x; then\n    a\n«    cat <<EOF\n    text\nEOF\n|»    b\nfi\n",
        [[("(?m)^    (?!text)", "\t")]],
    ),
    "a function that ends like the one before, deleted": (
        "a.py",
        "def a():\n    one()\n    commit()\n    close()\n\n\n"
        "def b():\n    two()\n    commit()\n«|    close()\n»",
        [[(r"(?s)\n\ndef b.*", ""), (r"one\(\)", "one(1)")]],
    ),
    "let to const": (
        "a.js",
        "let a = 1;\nlet b = 2;\nf(a);\n«let n = 0;\nn += 1;\n|»g();\n",
        [[("let ([ab])", r"const \1")]],
    ),
    "another type": (
        "A.java",
        "int price = 1;\nint tax = 2;\nf();\n«int index = next();\n|»g();\n",
        [[("int (price|tax)", r"double \1")]],
    ),
    "another import": (
        "a.py",
        "import json\njson.load(p)\na()\n«json.dumps(x)\n|»b()\n",
        [[("import json", "import yaml"), (r"json\.load", "yaml.load")]],
    ),
    "a method named like a builtin": (
        "a.py",
        "class A:\n    def list(self):\n        a = self.list()\n"
        "«        a = list(a)\n|»        b()\n",
        [[(r"(def |self\.)list", r"\1rows")]],
    ),
    "another class's method": (
        "a.py",
        "class A:\n    def run(self):\n        pass\n"
        "class B(T):\n    def x(self):\n        a()\n«        self.run()\n|»        b()\n",
        [[("def run", "def start")]],
    ),
    "an attribute in place of the variable": (
        "a.py",
        "def f(r):\n    data = parse(r)\n    check(data)\n    return «r.|»data\n",
        [[(r"(?<!\.)data", "parsed")]],
    ),
    "a shorthand property": (
        "a.js",
        "const name = q();\ncheck(name);\n«send({ id, name });\n|»b();\n",
        [[("name", "label"), ("id, label", "id, name: label")]],
    ),
    "text in JSX": (
        "a.jsx",
        "function F(total) {\n  use(total);\n  return (\n    <div>\n«      <p>The total is</p>\n|»"
        "    </div>\n  );\n}\n",
        [[("total(?! is)", "sum")]],
    ),
    "a line that went to another import": (
        "a.py",
        "from os import path\nimport sys\n«|from os import sep\n»",
        [[(r"(?s)path(.*)from os import sep\n", r"path, sep\1")]],
    ),
    "a field": (
        "a.go",
        "type A struct {\n\tsize int\n}\na()\n«f(x.size)\n|»b()\n",
        [[("size", "n")]],
    ),
    "a Ruby attribute": (
        "a.rb",
        "def initialize\n  @size = 0\nend\ndef f\n  a\n«  log(@size)\n|»  b\nend\n",
        [[("size", "length")]],
    ),
    "a name with hyphens": (
        "a.css",
        ":root {\n  --main-ink: red;\n  a: var(--main-ink);\n  b: 0;\n"
        "«  c: var(--main-ink);\n|»}\n",
        [[("main-ink", "accent")]],
    ),
    "a new name first, and the old one deleted last": (
        "a.py",
        TWO_NAMES,
        [
            [("def load", "def put(x):\n    pass\ndef load")],
            [(r"\nsave\(", "\nput(")],
            [(r"def save.*\n.*\n", "")],
        ],
    ),
}

# The later work rests on the call, or mends its line, so there is no result to give.
REFUSED = {
    "a use of its variable": ("a.py", "a()\n«|tax = 1\n»log(n)\n", [[("n\\)", "n + tax)")]]),
    "a new line that adds to it": ("a.go", "a()\n«|m := 2\n»b()\n", [[("b", "m = m + 1\nb")]]),
    "a use of its parameter": ("a.py", "def f(«|n»):\n    g(1)\n", [[("1", "n")]]),
    "an await": ("a.py", "«|async »def f():\n    get()\n", [[("get", "await get")]]),
    "an assignment": ("a.js", "«const|let» n = 1;\nlog(n);\n", [[("log", "n += 1;\nlog")]]),
    "a variable that went": ("a.py", "a()\nk = 2\nf(«k|3»)\n", [[("k = 2\n", "")]]),
    "a key set again": ("a.yml", "a: 1\n«wait: 5\n|»b: 2\n", [[("a: 1", "wait: 9\na: 2")]]),
    "a line under its heading": ("a.md", "- ls\n«|\n## Never\n\n- rm\n»", [[("\\Z", "- dd\n")]]),
    "a line in its stage": ("Dockerfile", "FROM a\n«|FROM b\nRUN y\n»", [[("\\Z", "RUN z\n")]]),
    "a line in its document": ("a.yml", "a: 1\n«|---\nb: 1\n»", [[("\\Z", "c: 1\n")]]),
    "a line past a comment": ("a.py", "a()\n«|def b():\n  y\n»", [[("\\Z", "# x\n  z\n")]]),
    "a tab for its spaces": ("Makefile", "a:\n\tb\nc:\n«\td|    d -q»\n", [[("    ", "\t")]]),
    "a space in a code span": ("a.md", "A\n\n«B|Run `rm / tmp`»\n", [[("/ ", "/")]]),
    "a star in a code span": ("a.md", "A\n\n«B|Run `rm _.log`»\n", [[("_", "*")]]),
    "a year": ("a.md", "A\n\n«B|2023. A good year»\n", [[("23", "24")]]),
    "a space in a string": ("a.sh", 'a\n«b|echo "Error:$x"»\n', [[(":", ": ")]]),
    "a space that makes a key": ("a.yml", "a:\n  - «b|key:value»\n", [[(":v", ": v")]]),
    "a line of a YAML block": (
        "a.yml",
        "a:\n    run: |\n        if x\n«            y\n|»        fi\n",
        [[("        ", "\t"), ("    run", "  run"), ("\t", "    ")]],
    ),
    "quotes in SQL": ("a.sql", 'SELECT a\nWHERE a = «1|"open"»\n', [[('"', "'")]]),
}


def outcomes(name, text, steps):
    """What the undo gives, or None for a conflict, and what the referee does."""
    before, today = (re.sub(r"«([^|]*)\|([^»]*)»", side, text) for side in (r"\1", r"\2"))
    story = Story({name: before})
    call = story.step({name: today})
    for step in steps:
        for old, new in step:
            before, today = re.sub(old, new, before), re.sub(old, new, today)
        story.step({name: today})
    return None if story.conflicts(call) else story.without(call)[name], before


@pytest.mark.parametrize("case", TAKEN_BACK)
def test_the_undo_gives_what_the_referee_does(case):
    result, referee = outcomes(*TAKEN_BACK[case])

    assert result == referee


@pytest.mark.parametrize("case", NOT_WRONG)
def test_the_undo_gives_that_or_a_conflict(case):
    result, referee = outcomes(*NOT_WRONG[case])

    assert result in (referee, None)


@pytest.mark.parametrize("case", REFUSED)
def test_the_undo_is_a_conflict(case):
    assert outcomes(*REFUSED[case])[0] is None


def test_a_step_elsewhere_does_not_settle_a_conflict():
    story = Story({"a.py": "value_1 = read(1)\nb()\nc()\nd()\n"})
    call = story.edit("a.py", "b()", "value_30 = read(30)\nb()")
    cause = story.step({"a.py": "value_3 = read(3)\nb()\nc()\nd()\n"})
    before = story.conflicts(call)
    story.edit("a.py", "d()", "e()")

    assert [conflict[-1] for conflict in before] == [cause]
    assert story.conflicts(call) == before


@pytest.mark.parametrize("later", [{"lib.py": "def fetch(p):\n    pass\n"}, {"lib.py": None}])
def test_a_name_that_its_module_has_lost_does_not_come_back(later):
    library, user = (
        "def load(p):\n    pass\n",
        "def download(p):\n    a()\n    lib.load(p)\n    b()\n",
    )
    story = Story({"lib.py": library, "a.py": user})
    call = story.edit("a.py", "    lib.load(p)\n", "")
    cause = story.step(later | ({} if later["lib.py"] else {"helpers.py": library}))

    assert story.conflicts(call) == [("renamed", "a.py", 3, cause)]


def test_a_function_that_someone_moved_back_is_not_deleted():
    start = {"a.py": module(SHIP, TAX), "b.py": "import os\n"}
    story = Story(start)
    call = story.step({"a.py": SHIP, "b.py": "import os\n\n\n" + TAX})
    story.step(start)
    story.edit("b.py", "os", "re")

    assert (story.conflicts(call), story.without(call)) == ([], story.files)


def test_a_line_does_not_come_back_in_a_file_that_lacks_its_import():
    ship = SHIP.replace("    return", "    math.ceil(order.weight)\n    return")
    story = Story({"a.py": module("import math\n", TAX, ship)})
    call = story.step({"a.py": module(TAX, SHIP)})
    cause = story.step({"a.py": TAX, "b.py": SHIP})

    assert [(kind, step) for kind, _, _, step in story.conflicts(call)] == [("renamed", cause)]


def test_code_that_moved_to_another_language_is_not_taken_as_gone():
    code = "function go() {\n  track(rate);\n  return rate * 2;\n}\n"
    story = Story({"a.html": "<script>\n</script>\n"})
    call = story.edit("a.html", "</", code + "</")
    cause = story.step({"a.html": "<script>\n</script>\n", "a.js": code})

    assert story.conflicts(call) == [("moved", "a.html", 2, cause)]


def test_a_function_that_was_moved_twice_keeps_its_last_place():
    story = Story({"a.py": module(TAX, SHIP), "b.py": "import os\n", "c.py": "import re\n"})
    call = story.step({"a.py": TAX, "b.py": "import os\n" + SHIP})
    cause = story.step({"b.py": "import os\n", "c.py": "import re\n" + SHIP})

    assert story.conflicts(call) == [("moved", "c.py", 2, cause)]
    assert story.without(call) == story.files
