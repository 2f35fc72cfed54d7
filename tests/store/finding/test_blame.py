import random

import pytest

from agent_time_machine.server.actions.finding.blaming import blame
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.search.index import update_index

TEXT = "".join(f"line number {number}\n" for number in range(4))


def owners(project, path, *span):
    return [line["id"] for line in blame(project.ctx, path, *span)["lines"]]


def test_each_line_has_its_call_and_prompt(project):
    first = project.snapshot({"src/cart.py": "a\nb\n"})
    project.prompt("insert a line")
    edit = project.edit({"src/cart.py": "a\nnew\nb\n"})

    blamed = blame(project.ctx, "src/cart.py")

    assert [tuple(line.values()) for line in blamed["lines"]] == [
        (1, first, "a"),
        (2, edit, "new"),
        (3, first, "b"),
    ]
    assert [(s["id"], s["prompt"]) for s in blamed["snapshots"]] == [
        (edit, "insert a line"),
        (first, None),
    ]
    assert owners(project, "src/cart.py", 2, 99) == [edit, first]


def test_random_edits_and_renames_agree_with_a_plain_model(project):
    chance, path = random.Random(4), "f0"
    lines = [f"first {number}\n" for number in range(20)]
    model = dict.fromkeys(lines, project.snapshot({path: "".join(lines)}))
    for step in range(1, 40):
        at = chance.randrange(len(lines))
        new = [f"step {step} {n}\n" for n in range(chance.randrange(1, 3))]
        lines[at : at + chance.randrange(3)] = new
        files = {path: None}
        path = f"d{step}/f" if chance.random() < 0.2 else path
        model |= dict.fromkeys(new, project.edit(files | {path: "".join(lines)}))

    assert owners(project, path) == [model[line] for line in lines]
    update_index(project.ctx.workspace)
    assert owners(project, path) == [model[line] for line in lines]


@pytest.mark.parametrize("order", [1, -1], ids=["write first", "delete first"])
def test_a_move_in_two_calls_is_followed(project, order):
    project.snapshot({"other": ""})
    made = project.edit({"old.py": TEXT})
    steps = [{"new.py": TEXT + "more\n"}, {"old.py": None}][::order]
    moved, _ = [project.edit(step) for step in steps][::order]

    assert owners(project, "new.py") == [made] * 4 + [moved]


def test_a_move_that_leaves_a_shim_is_followed_and_a_copy_is_not(project):
    project.snapshot({"other": ""})
    made = project.edit({"old.py": TEXT, "kept.py": TEXT.upper() + "a\nb\n"})
    moved = project.edit({"new.py": TEXT, "old.py": "from new import *\n"})
    copied = project.edit({"copy.py": TEXT.upper(), "kept.py": TEXT.upper()})

    assert owners(project, "new.py") == [made] * 4
    assert owners(project, "old.py") == [moved]
    assert owners(project, "copy.py") == [copied] * 4


def test_a_change_of_line_ends_or_mode_takes_no_credit(project):
    first = project.snapshot({"f": TEXT})
    project.edit({"f": TEXT.replace("\n", "\r\n").encode("utf-8-sig")})
    (project.root / "f").chmod(0o755)

    assert owners(project, "f") == [first] * 4


@pytest.mark.parametrize("meanwhile", [None, "a\n", "other\n"])
def test_a_command_that_only_brings_a_file_back_wrote_none_of_it(project, meanwhile):
    first = project.snapshot({"f": "a\n"})
    edit = project.edit({"f": "a\nb\n"})
    for command, text in (("git switch main", meanwhile), ("git switch -", "a\nb\n")):
        with project.call(command):
            project.write({"f": text})

    assert owners(project, "f") == [first, edit]
    update_index(project.ctx.workspace)
    assert owners(project, "f") == [first, edit]


def test_a_move_is_followed_though_a_command_took_back_the_edit_that_came_with_it(project):
    first = project.snapshot({"old": TEXT})
    project.edit({"old": None, "new": TEXT.replace("3", "three")})
    with project.call("sed -i s/three/3/ new") as call:
        project.write({"new": TEXT})

    assert owners(project, "new") == [first, first, first, call.id]


def test_a_file_that_was_made_again_starts_afresh_unless_it_is_the_same(project):
    first = project.snapshot({"f": TEXT})
    project.edit({"f": None})
    project.edit({"f": TEXT})
    assert owners(project, "f") == [first] * 4

    project.edit({"f": None})
    again = project.edit({"f": TEXT.upper()})
    assert owners(project, "f") == [again] * 4


TAX = "def tax(net):\n    share = lookup('rate', 0.2)\n    return round(net * share, 2)\n"
TOTAL = "def total(items):\n    prices = [item.price for item in items]\n    return sum(prices)\n"
RAISED = TAX.replace("0.2", "0.5")


def cart(*blocks):
    return "\n\n".join(blocks)


def run(project, command, files):
    with project.call(command):
        project.write(files)


def format_it(project, _):
    wrapped = RAISED.replace("('rate', 0.5)", '(\n        "rate",\n        0.5,\n    )')
    run(project, "ruff format", {"cart.py": cart(wrapped, TOTAL)})


def undo_and_redo(project, call):
    project.undo(call)
    project.edit({"cart.py": cart(TAX, TOTAL, "print(total([]))\n")})
    project.redo()


def switch_and_back(project, _):
    run(project, "git switch main", {"cart.py": "other = 1\n"})
    project.edit({"cart.py": "other = 2\n"})
    run(project, "git switch -", {"cart.py": cart(RAISED, TOTAL)})


def stash_and_pop(project, _):
    run(project, "git stash", {"cart.py": cart(TAX, TOTAL)})
    project.edit({"cart.py": cart(TAX, TOTAL, "print(total([]))\n")})
    run(project, "git stash pop", {"cart.py": cart(RAISED, TOTAL, "print(total([]))\n")})


def rename_the_file(project, _):
    run(project, "git mv cart.py shop.py", {"cart.py": None, "shop.py": cart(RAISED, TOTAL)})


def rename_a_name(project, _):
    project.edit({"cart.py": cart(RAISED.replace("share", "part"), TOTAL)})


def move_down(project, _):
    project.edit({"cart.py": cart(TOTAL, "LIMIT = 1\n", RAISED)})


def move_up(project, call):
    move_down(project, call)
    project.edit({"cart.py": cart(RAISED, TOTAL, "LIMIT = 1\n")})


def move_to_another_file(project, _):
    project.edit({"cart.py": TOTAL, "shop.py": cart("import os\n", RAISED)})


def move_in_two_calls(project, _):
    project.edit({"shop.py": cart("import os\n", RAISED)})
    project.edit({"cart.py": TOTAL})


@pytest.mark.parametrize("indexed", [False, True], ids=["", "indexed"])
@pytest.mark.parametrize(
    "later",
    [
        *(format_it, undo_and_redo, switch_and_back, stash_and_pop, rename_the_file),
        *(rename_a_name, move_down, move_up, move_to_another_file, move_in_two_calls),
    ],
)
def test_a_line_goes_to_the_call_that_wrote_it_whatever_carried_it_since(project, later, indexed):
    first = project.snapshot({"cart.py": cart(TAX, TOTAL)})
    call = project.edit({"cart.py": cart(RAISED, TOTAL)})
    later(project, call)
    if indexed:
        update_index(project.ctx.workspace)

    path = "shop.py" if (project.root / "shop.py").exists() else "cart.py"
    lines = blame(project.ctx, path)["lines"]

    assert [line["id"] for line in lines if "0.5" in line["text"]] == [call]
    assert [line["id"] for line in lines if "round" in line["text"]] == [first]


def test_a_line_that_an_undo_brought_back_goes_to_the_call_that_wrote_it(project):
    first = project.snapshot({"cart.py": cart(TAX, TOTAL)})
    call = project.edit({"cart.py": cart(RAISED, TOTAL)})
    project.edit({"cart.py": cart(RAISED, TOTAL, "LIMIT = 1\n")})
    project.undo(call)

    assert owners(project, "cart.py", 2, 2) == [first]


def test_following_lines_out_of_an_ignored_file_shows_nothing_else_of_it(project):
    project.snapshot({".gitignore": "local.py\n", "cart.py": TOTAL})
    secret = "door = 'behind the blue heron'\n"
    with project.call(f"cat > local.py <<END\n{cart(TAX, secret)}END", named=["local.py"]):
        project.write({"local.py": cart(TAX, secret)})
    project.edit({"local.py": secret, "cart.py": cart(TOTAL, TAX)})

    assert "heron" not in str(blame(project.ctx, "cart.py"))


def test_a_version_that_is_damaged_costs_only_the_lines_behind_it(project, monkeypatch):
    project.snapshot({"f": "a\n"})
    damaged = project.edit({"f": "a\nb\n"})
    project.edit({"f": "a\nb\nc\n"})
    last = project.edit({"f": "a\nb\nc\nd\n"})
    objects, lost = project.ctx.workspace.objects, object_id(BLOB, b"a\nb\n")
    find = objects.find
    monkeypatch.setattr(objects, "find", lambda oid: None if oid == lost else find(oid))

    blamed = blame(project.ctx, "f")

    assert [line["id"] for line in blamed["lines"]] == [None, None, None, last]
    assert damaged in str(blamed["warnings"])


def test_the_lines_of_a_pruned_snapshot_go_to_nobody_else(project):
    first = project.snapshot({"f": "a\n"})
    pruned = project.edit({"f": "a\nb\n"})
    last = project.edit({"f": "a\nb\nc\n"})
    project.ctx.workspace.sql.query("DELETE FROM snapshots WHERE id = ?", pruned)

    assert owners(project, "f") == [first, None, last]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["missing"], "does not exist"),
        (["src"], "is a folder"),
        (["src/logo.png"], "is binary"),
        (["notes.txt"], "git-ignored"),
        ([".env"], "a credential"),
        (["src/a", 5], "no lines 5"),
        (["src/a", 3, 2], "no lines 3 to 2"),
    ],
)
def test_what_has_no_lines_to_show_is_refused(project, arguments, problem):
    project.snapshot(
        {".gitignore": "notes.txt\n", "notes.txt": "x", ".env": "x"}
        | {"src/a": TEXT, "src/logo.png": b"\0\1"}
    )

    with pytest.raises(BadInput, match=problem):
        blame(project.ctx, *arguments)


def settings(*names):
    return {"f.py": "".join(f"{name} = load('{name}')\n" for name in names)}


def test_a_redo_wrote_nothing_though_its_hunks_are_not_those_of_the_undo(project):
    first = project.snapshot(settings("host", "port", "user", "zone"))
    project.prompt("add two settings")
    call = project.edit(settings("host", "retries", "port", "user", "zone"))
    project.edit(settings("host", "retries", "limit", "port", "user", "zone"))
    project.undo(call, scope="turn")
    project.snapshot(settings("host", "port", "user", "zone", "mine"))
    project.redo(id=call)

    assert owners(project, "f.py", 1, 3) == [first, call, first]


@pytest.mark.parametrize("edits_between", [1, 25])
def test_lines_that_an_undo_brings_back_in_one_hunk_keep_their_writers(project, edits_between):
    first = project.snapshot(settings("host", "port", "user", "shell", "zone"))
    second = project.edit(settings("host", "port", "proxy", "user", "shell", "zone"))
    project.prompt("remove what is not used")
    project.edit(settings("host", "proxy", "user", "shell", "zone"))
    call = project.edit(settings("host", "user", "shell", "zone"))
    for number in range(edits_between):
        project.snapshot(settings("host", "user", "shell", "zone", f"mine_{number}"))
    project.undo(call, scope="turn")

    assert owners(project, "f.py", 1, 4) == [first, first, second, first]
