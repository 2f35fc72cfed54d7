"""An undo that leaves a conflict keeps together what only works together.

In each text, `«a|b|c»` is `a` before the call, `b` after it, and `c` after the later edit, which
conflicts. `«a|b»` stays `b`. An empty text is no file. The file `other` can always go back.
"""

import re

import pytest

from agent_time_machine.store.changes import OnConflict
from tests.store.changes.story import Story

TIED = {
    "a caller, whose function keeps its new name": {
        "lib.py": "def «total|add_up»(xs):\n    pass\n",
        "report.py": "lib.«total|add_up»([1])\n",
        "main.py": "lib.«total(2)|add_up(2)|add_up(3)»\n",
    },
    "a use of what cannot come back": {
        "lib.py": "«def old():\n    pass|RATE = 3|RATE = 4»\n",
        "main.py": "«lib.old()|run()»\n",
    },
    "an import of a module that keeps its new name": {
        "util.py": "«def f():\n    return 1\n|»",
        "helpers.py": "«|def f():\n    return 1\n»",
        "a.py": "import «util|helpers»\n",
        "main.py": "«util.f()|helpers.f()|helpers.f(1)»\n",
    },
    "a module with a hyphen": {
        "date-utils.js": "«|module.exports = 2;\n»",
        "main.js": "«f(1)|f(require('./date-utils'))|g(require('./date-utils'))»;\n",
    },
    "a parameter": {
        "lib.py": "def price(net«|, rate»):\n    pass\n",
        "main.py": "price(10«|, 1.2|, 1.3»)\n",
    },
    "a key": {
        "c.json": '{\n«|  "timeout": 5,\n»  "port": 1\n}\n',
        "main.py": "wait(«1|c['timeout']|2 * c['timeout']»)\n",
    },
    "an attribute": {
        "lib.py": "def start(self):\n    self.items = []\n«|    self.discount = 0\n»",
        "main.py": "print(«1|cart.discount|-cart.discount»)\n",
    },
    "a function that only the later edit calls": {
        "lib.py": "A = 1\n«|def fmt(x):\n    pass\n»",
        "main.py": "print(«1|2|lib.fmt(2)»)\n",
    },
    "a function that was edited as it moved": {
        "a.py": "«def fee(x):\n    return x\nn(1)|n(2)|n(3)»\n",
        "b.py": "o()\n«|def fee(net):\n    return 2 * net\n»",
    },
    "a line that moved among others": {
        "a.txt": "«limit is 5\nold|new|newer»\n",
        "b.txt": "«one|two\nlimit is 5»\n",
    },
    "an archive": {"a.txt": "«text\n||other\n»", "all.tgz": "«|\0packed»"},
    "a file in another format": {"c.json": "«{}\n||[]\n»", "c.yml": "«|a: 1\n»"},
    "a second imported name": {"a.py": "from os import sep«|, name»\n\nf(«1|name|name + 1»)\n"},
    "a local": {"a.py": "def f():\n«|    rate = 2\n»    g()\n    return «1|rate|-rate»\n"},
    "half of a block": {"a.js": "«|try {\n»f();\ng();\n«|} catch (e) {}\n|} catch (x) { h() }\n»"},
}
APART = {
    "namesakes": {
        "a.py": "A = 1\n«|import os\ndef main():\n    os.sync()\n»",
        "b.py": "B = 1\n«|import os\ndef main():\n    os.abort()\n|import os\ndef main(): os\n»",
    },
    "a word in prose": {
        "a.py": "A = 1\n«|def run():\n    pass\n»",
        "b.md": "«Go|Now run it|Then run it»\n",
    },
}


def undo(texts):
    """The files at the start, today, and after the undo."""

    def state(n):
        def side(match):
            return (sides := match[1].split("|"))[min(n, len(sides) - 1)]

        files = {**texts, "other": "«1|2»\n"}
        return {name: re.sub("«([^»]*)»", side, text) or None for name, text in files.items()}

    story = Story(state(0))
    start, call = story.files, story.step(state(1))
    story.step(state(2))
    return start, story.files, story.without(call, how=OnConflict.MINE)


@pytest.mark.parametrize("case", TIED)
def test_what_a_conflict_needs_stays_with_it(case):
    _, today, result = undo(TIED[case])

    assert result == today | {"other": "1\n"}


@pytest.mark.parametrize("case", APART)
def test_a_word_in_common_ties_nothing(case):
    start, today, result = undo(APART[case])

    assert result == today | {"other": "1\n", "a.py": start["a.py"]}
