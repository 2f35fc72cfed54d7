"""A name is replaced after the call. The referee is the same replacement without the call."""

import re

import pytest

from tests.store.changes.story import Story, undone


def renamed(text, old, new):
    return re.sub(rf"\b{old}\b", new, text)


# The file with the line that the call added or deleted, that line, and the two names.
FOLLOWED = {
    "Ruby": (
        "a.rb",
        "def tax(net)\n  log(net)\n  check\n  net * 2\nend\n",
        "  log(net)\n",
        *("net", "price"),
    ),
    "shell": (
        "a.sh",
        'dir=/tmp/x\necho a\nrm -r "$dir/build"\necho b\nls $dir\n',
        'rm -r "$dir/build"\n',
        *("dir", "out"),
    ),
    "code in prose": (
        "a.md",
        "Call `load`.\n\nOne.\n\nThen `load` again.\n\nTwo.\n\nA last `load`.\n",
        "Then `load` again.\n\n",
        *("load", "fetch"),
    ),
}


@pytest.mark.parametrize("case", FOLLOWED)
@pytest.mark.parametrize("call", ["added", "deleted"])
def test_a_name_is_followed_in_any_language(case, call):
    name, text, line, old, new = FOLLOWED[case]
    before, after = [text.replace(line, ""), text][:: 1 if call == "added" else -1]

    assert undone(name, before, after, renamed(after, old, new)) == renamed(before, old, new)


def test_a_word_replaced_on_others_lines_too_lets_the_calls_line_go():
    before, after = "colour one\n\nx\n", "colour one\n\nx\n\ncolour two\n"

    assert undone("a.md", before, after, after.replace("colour", "color")) == "color one\n\nx\n"


def test_a_word_replaced_on_the_calls_lines_alone_is_an_edit_of_them():
    after = "# Plan\n\nTODO a\nTODO b\n\nend\n"

    assert undone("a.md", "# Plan\n\nend\n", after, after.replace("TODO", "DONE")) is None


def test_a_word_that_may_be_a_value_comes_back_as_neither():
    before = "- TODO a\n- x\n- TODO b\n- y\n- TODO c\n"
    after = before.replace("- TODO b\n", "")

    assert undone("a.md", before, after, after.replace("TODO", "DONE")) is None


def test_a_path_is_not_the_variable_of_the_same_name():
    before = "dir=/tmp/x\necho a\ncd /srv/dir\necho b\nls $dir\n"
    after = before.replace("cd /srv/dir\n", "")

    assert undone("a.sh", before, after, renamed(after, "dir", "out")) is None


def test_a_definition_whose_only_use_the_call_deleted():
    before = "def f(b):\n    limit = 5\n    a()\n    cut(b, limit)\n    z()\n"
    after = before.replace("    cut(b, limit)\n", "")
    today = renamed(after, "limit", "cap")

    assert undone("a.py", before, after, today) == renamed(before, "limit", "cap")


def test_swapped_names_are_a_conflict_however_far_away():
    before = (
        "def f(left, right):\n    a()\n    b()\n    log(left)\n    c()\n    d()\n    return left\n"
    )
    after = before.replace("    log(left)\n", "")
    today = after.replace("left, right", "right, left").replace("return left", "return right")

    assert undone("a.py", before, after, today) is None


@pytest.mark.parametrize("edited", ["", "    log(net, 2)\n"])
def test_a_rename_made_with_one_call_for_each_place(edited):
    before = "def tax(net):\n    a(net)\n    b()\n    log(net)\n    c()\n    return net\n"
    story = Story({"a.py": before})
    call = story.edit("a.py", "    log(net)\n", edited)
    while "net" in story.files["a.py"]:
        story.step({"a.py": story.files["a.py"].replace("net", "price", 1)})

    assert story.without(call) == {"a.py": renamed(before, "net", "price")}


@pytest.mark.parametrize("at_once", [True, False])
def test_a_name_that_is_defined_in_another_file(at_once):
    story = Story({"lib.py": "def helper(n):\n    pass\n", "app.py": "import lib\nlib.helper(1)\n"})
    call = story.edit("app.py", "(1)", "(2)")
    later = {name: renamed(text, "helper", "assist") for name, text in story.files.items()}
    for files in [later] if at_once else ({name: text} for name, text in later.items()):
        story.step(files)

    assert story.without(call)["app.py"] == "import lib\nlib.assist(1)\n"


def test_another_function_on_the_calls_line_is_an_edit_of_it():
    story = Story({"lib.py": "def helper(n):\n    pass\n", "app.py": "import lib\nlib.helper(1)\n"})
    call = story.edit("app.py", "(1)", "(2)")
    cause = story.edit("app.py", "helper", "assist")

    assert story.conflicts(call) == [("edited", "app.py", 2, cause)]
