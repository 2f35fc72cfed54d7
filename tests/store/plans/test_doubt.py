"""Where an undo could only guess, it gives a conflict and writes nothing."""

import pytest

# The file's name; then its text at the start, after the call, and today.
DOUBTFUL = {
    "the person changed a word in each of the call's lines": (
        "t.md",
        "# T\n\nend\n",
        "# T\n\nTODO a\nTODO b\n\nend\n",
        "# T\n\nDONE a\nDONE b\n\nend\n",
    ),
    "another constant took the place of the one that it uses": (
        "a.py",
        "LIMIT = 5\n\n\ndef f():\n    a()\n    wait(LIMIT)\n    b()\n",
        "LIMIT = 5\n\n\ndef f():\n    a()\n    b()\n",
        "TRIES = 3\n\n\ndef f():\n    a()\n    b()\n",
    ),
    "two parameters changed names": (
        "a.py",
        "def f(up, down):\n    log(up)\n    return up - down\n",
        "def f(up, down):\n    return up - down\n",
        "def f(down, up):\n    return down - up\n",
    ),
    "a parameter took the name of its variable": (
        "a.py",
        "def f(a):\n    n = 1\n    go()\n    return a\n",
        "def f(a):\n    go()\n    return a\n",
        "def f(n):\n    go()\n    return n\n",
    ),
    "the decorator's function is gone": (
        "a.py",
        "@auth\ndef a(): pass\ndef b(): pass\n",
        "def a(): pass\ndef b(): pass\n",
        "def b(): pass\n",
    ),
    "the key's owner is another": (
        "a.yml",
        "- name: a\n  admin: true\n- name: b\n",
        "- name: a\n- name: b\n",
        "- name: c\n- name: b\n",
    ),
    "the person has a key in the call's section": (
        "a.ini",
        "[a]\nx = 1\n",
        "[a]\nx = 1\n[b]\ny = 2\n",
        "[a]\nx = 1\n[b]\ny = 2\nz = 3\n",
    ),
    "the person typed the line back": (
        "a.txt",
        "line 1\nline 2\nline 3\nline 4\n",
        "line 1\nline 2\nline 4\n",
        "line 1\ntwo\nline 3\nline 4\n",
    ),
    "a space in a selector is no layout": (
        "a.css",
        "a {}\n",
        "a {}\n.x .y { top: 0; }\n",
        "a {}\n.x.y { top: 0; }\n",
    ),
}
LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_place_or_name_is_a_conflict(project, case):
    name, start, edited, today = DOUBTFUL[case]
    project.snapshot({name: start})
    call = project.edit({name: edited})
    project.edit({name: today}, session="other")

    assert project.undo(call)["conflicts"]
    assert project.files() == {name: today}


def test_a_private_line_does_not_follow_its_file_to_a_shared_path(project):
    project.snapshot({".gitignore": "local\n", "local": LINES + "KEY=1\n"})
    call = project.edit({"local": LINES})
    project.edit({"local": None, "shared": LINES})

    (conflict,) = project.undo(call)["conflicts"]

    assert conflict["kind"] == "private-lines-moved"
    assert project.files()["shared"] == LINES
