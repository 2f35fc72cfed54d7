"""`tm replay`, between a project and its fork, and between strangers."""

import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from agent_time_machine.server.actions import replaying
from agent_time_machine.store.model.errors import RestoreInterrupted
from agent_time_machine.store.plans.disk import Disk
from tests.project import Project, picture
from tests.sampling import slow

CART = """import math


def total(prices):
    net = sum(prices)
    return net


def shipping(weight):
    base = 3
    return base + math.ceil(weight)
"""
TAXED = CART.replace("    return net\n", "    return net * 1.2\n")
SECRET = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"


@pytest.fixture
def fork(project, tmp_path):
    project.snapshot({"src/cart.py": CART, "src/util.py": "a = 1\n", ".gitignore": "*.log\n*.db\n"})
    project.tm("fork", "last", str(tmp_path / "fork"), "--yes")
    with Project(tmp_path / "fork") as made:
        made.prompt("add tax", agent="codex", session="s2")
        made.work = lambda files: made.edit(files, agent="codex", session="s2")
        yield made


def calls(project):
    return [one for one in project.json("list")["snapshots"] if one["cause"] == "call"][::-1]


@pytest.mark.slow
def test_a_replay_of_a_manifest_says_how_to_install(project, fork):
    added = fork.work({"api/go.mod": "module api\n"})

    assert project.json("replay", added, "--yes")["install_commands"] == [
        "cd api && go mod download"
    ]


def test_a_prompt_keeps_its_author_call_by_call_and_redo_takes_it_back(project, fork):
    fork.work({"src/cart.py": TAXED})
    fork.work({"src/cart.py": TAXED.replace("base = 3", "base = 4"), "docs/tax.md": "# Tax\n"})
    last = fork.work({"src/util.py": None})
    project.snapshot({"src/cart.py": "# Mine.\n" + CART})
    before = picture(project.root)

    project.tm("replay", last, "--turn", "--yes")

    wanted = fork.files() | {"src/cart.py": "# Mine.\n" + fork.files()["src/cart.py"]}
    assert project.files() == wanted
    copies = calls(project)
    assert [(c["agent"], c["session"], c["prompt"]) for c in copies] == [
        ("codex", "s2", "add tax")
    ] * 3
    assert copies[0]["id"] in project.tm("blame", "src/cart.py").stdout.partition("1.2")[0]
    assert "add tax" in project.tm("search", "base = 4").stdout
    own = project.tm("diff", "--turn", copies[0]["id"]).stdout
    assert "+    base = 4" in own and "+# Mine." not in own

    newest = project.snapshot()
    assert "here already" in project.tm("replay", last, "--turn", "--yes").stdout
    assert project.snapshot() == newest

    project.tm("undo", copies[0]["id"], "--yes")
    assert project.files()["src/cart.py"] == "# Mine.\n" + CART.replace("base = 3", "base = 4")
    project.tm("redo", "--yes")
    assert project.files() == wanted
    project.tm("redo", "--yes")
    assert picture(project.root) == before

    project.tm("replay", "--session", "s2", "--yes")
    assert project.files() == wanted
    project.tm("undo", "--turn", "--yes")
    assert picture(project.root) == before


@pytest.mark.slow
def test_a_replayed_prompt_is_committed_under_its_own_title(project, fork):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "start"]):
        subprocess.run(["git", *words], cwd=project.root, check=True)
    project.write({".git/config": "[user]\nname = a\nemail = a@example.com\n"})
    project.snapshot({"src/cart.py": "# Mine.\n" + CART})
    project.tm("replay", fork.work({"src/cart.py": TAXED}), "--turn", "--yes")

    project.tm("commit", "--yes")

    shown = subprocess.check_output(["git", "show"], cwd=project.root, text=True)
    assert "add tax" in shown.lower() and "+    return net * 1.2" in shown and "Mine" not in shown


def test_it_follows_a_renamed_name_a_formatter_and_a_moved_folder(project, fork):
    fork.work({"src/cart.py": TAXED, "src/tax.py": "rate = 0.2\n"})
    renamed = CART.replace("net", "subtotal")
    project.edit({"src/cart.py": renamed})
    project.edit({"src/cart.py": (formatted := renamed.replace("    ", "  "))})
    project.snapshot({"src": None, "lib/cart.py": formatted, "lib/util.py": "a = 1\n"})

    project.tm("replay", "--session", "s2", "--yes")

    assert project.files()["lib/cart.py"] == formatted.replace("n subtotal", "n subtotal * 1.2")
    assert project.files()["lib/tax.py"] == "rate = 0.2\n"
    assert not (project.root / "src").exists()
    project.tm("undo", "--yes")
    assert project.files()["lib/cart.py"] == formatted
    assert "lib/tax.py" not in project.files()


def test_a_conflict_keeps_every_file_as_it_was_unless_told_otherwise(project, fork):
    call = fork.work({"src/cart.py": TAXED, "new.py": "b = 2\n"})
    mine = project.edit({"src/cart.py": CART.replace("return net", "return net - 5")})
    before = project.files()

    plan = project.json("replay", call, "--yes", status=4)

    assert project.files() == before
    (conflict,) = plan["conflicts"]
    assert (conflict["path"], conflict["line"], conflict["caused_by"]) == ("src/cart.py", 6, mine)
    assert conflict["clashes"][0]["after"] == "    return net * 1.2\n"

    project.tm("replay", call, "--conflicts", "leave", "--yes", status=4)
    assert project.files() == before | {"new.py": "b = 2\n"}
    project.tm("replay", call, "--conflicts", "markers", "--yes", status=4)
    assert "- 5\n=======\n    return net * 1.2\n>>>>>>>" in project.files()["src/cart.py"]
    project.tm("redo", "--yes")
    project.tm("replay", call, "--force", "--yes")
    assert "1.2" in project.files()["src/cart.py"]


def test_a_prompt_that_rests_on_an_earlier_one_comes_after_it(project, fork):
    first = fork.work({"src/cart.py": TAXED.replace("import math\n", "import math\nimport os\n")})
    fork.prompt("more tax", agent="codex", session="s2")
    second = fork.work({"src/cart.py": TAXED.replace("1.2", "1.3")})
    project.snapshot({"src/cart.py": CART + "# Mine.\n"})

    project.tm("replay", second, "--turn", "--yes", status=4)
    project.tm("replay", first, "--turn", "--yes")
    project.tm("replay", second, "--turn", "--yes")

    assert project.files()["src/cart.py"] == TAXED.replace("1.2", "1.3") + "# Mine.\n"


def test_lines_that_were_added_side_by_side_come_one_replay_after_another(project, fork):
    project.snapshot({"src/cart.py": "# Mine.\n" + CART})
    for added in ("    b = 2\n", "    b = 2\n    c = 3\n", "    c = 3\n"):
        text = CART.replace("    base = 3\n", "    base = 3\n" + added)
        project.tm("replay", fork.work({"src/cart.py": text}), "--yes")
        assert project.files()["src/cart.py"] == "# Mine.\n" + text


@pytest.mark.slow
def test_a_replay_that_is_cut_short_can_be_finished_and_taken_back(project, fork, monkeypatch):
    fork.work({"a.py": "a = 1\n"})
    call = fork.work({"z/b.py": "b = 2\n", "src/cart.py": TAXED})
    before, rename = picture(project.root), Disk._rename

    def failing(disk, step):
        if step.path == b"z/b.py":
            raise OSError(28, "No space left on device")
        rename(disk, step)

    plan = replaying.replay(project.ctx, call, scope="turn")
    with monkeypatch.context() as patch, pytest.raises(RestoreInterrupted):
        patch.setattr(Disk, "_rename", failing)
        project.apply(plan)

    project.apply(plan)
    assert project.files() == fork.files()
    project.redo()
    assert picture(project.root) == before


def test_only_the_works_own_standing_changes_come(project, fork):
    call = fork.work({"src/cart.py": TAXED})
    fork.snapshot({"src/cart.py": "# By hand.\n" + TAXED})
    fork.undo(fork.work({"wrong.py": "no\n"}))
    fork.work({"src/cart.py": "# By hand.\n" + TAXED.replace("= 3", "= 4")})

    project.tm("replay", call, "--turn", "--yes")

    assert project.files()["src/cart.py"] == TAXED.replace("= 3", "= 4")
    assert "wrong.py" not in project.files()


def test_work_that_a_restore_took_away_comes_back_in_its_own_workspace(fork):
    first = fork.work({"src/cart.py": TAXED})
    fork.work({"src/cart.py": TAXED.replace("1.2", "1.3")})
    assert "here already" in fork.tm("replay", first, "--turn", "--yes").stdout
    fork.restore(first + "^")
    fork.snapshot({"src/cart.py": "# Mine.\n" + CART})

    fork.tm("replay", first, "--turn", "--yes")

    assert fork.files()["src/cart.py"] == "# Mine.\n" + TAXED.replace("1.2", "1.3")


@pytest.mark.slow
def test_modes_links_renames_and_folders_come_and_outlive_a_strangers_store(project, tmp_path):
    start = {"a/one.py": CART, "a/run.sh": "true\n", "file": "f\n", "blob": b"\0\1"}
    project.snapshot(start)
    before = picture(project.root)
    with Project(tmp_path / "other") as other:
        other.snapshot(start)
        with other.call("mv a b"):
            (other.root / "a").rename(other.root / "b")
        with other.call("mv b c"):
            (other.root / "b").rename(other.root / "c")
        with other.call("./script") as call:
            other.write({"file": None, "file/inside": "i\n", "blob": b"\0\2", "c/one.py": TAXED})
            (other.root / "c/run.sh").chmod(0o755)
            (other.root / "link").symlink_to("c")
            (other.root / "empty").mkdir()
        assert "tm replay" in project.tm("restore", call.id, "--yes", status=1).stderr
        plan = project.json("replay", call.id, "--turn", status=3)
        other.tm("forget", ".", "--yes")
    project.tm("prune", "--yes")

    project.tm("approve", plan["id"], "--yes")

    assert picture(project.root) == picture(other.root)
    assert [one["command"] for one in calls(project)] == ["mv a b", "mv b c", "./script"]
    project.tm("doctor")
    project.tm("redo", "--yes")
    assert picture(project.root) == before


def test_what_is_private_there_is_private_here_or_does_not_come(project, fork):
    fork.snapshot({".gitignore": "*.log\n*.db\nlocal.txt\n"})
    fork.work({".env": f"KEY={SECRET}\n", "local.txt": "my pin is 4711\n", "ok.txt": "ok\n"})
    with fork.call(f"./leak {SECRET}", agent="codex", session="s2") as call:
        fork.write({"leak.py": f'a = 1\nb = 2\nc = 3\nkey = "{SECRET}"\n', "run.log": "noise"})

    said = project.tm("replay", call.id, "--turn", "--yes").stdout

    assert project.files().keys() >= {".env", "ok.txt"}
    assert project.files().keys().isdisjoint({"local.txt", "leak.py", "run.log"})
    assert "leak.py, local.txt" in said
    for one in calls(project):
        said += project.tm("show", one["id"], "-p").stdout
    assert SECRET not in said and "4711" not in said

    project.snapshot({".gitignore": "*.log\n*.db\nlocal.txt\n"})
    said = project.tm("replay", call.id, "--turn", "--yes").stdout
    assert project.files().keys() >= {"local.txt", "leak.py"}
    for one in calls(project):
        said += project.tm("show", one["id"], "-p").stdout
    assert SECRET not in said and "4711" not in said


def test_a_diff_reaches_across_and_withholds_what_either_side_would(project, fork):
    ours = project.snapshot({"src/util.py": "a = 2\n", ".gitignore": "*.log\n*.db\nplan.txt\n"})
    theirs = fork.work({"src/cart.py": TAXED, "plan.txt": "private here\n"})

    done = project.tm("diff", ours, theirs)

    assert "+    return net * 1.2" in done.stdout and "-a = 2" in done.stdout
    assert "private here" not in done.stdout and "plan.txt" in done.stderr
    assert project.tm("diff", theirs).stdout == fork.tm("diff", theirs, ours).stdout
    assert "tm replay" in project.tm("restore", theirs, "--yes", status=1).stderr


@pytest.mark.slow
def test_a_database_comes_whole_or_not_at_all(project, fork):
    def insert(root, value):
        with closing(sqlite3.connect(root / "dev.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS t (v)")
            database.execute("INSERT INTO t VALUES (?)", [value])

    ids = []
    for value in (1, 2):
        with fork.call("sqlite3 dev.db", named=["dev.db"]) as call:
            insert(fork.root, value)
        ids.append(call.id)
    project.tm("replay", ids[0], "--yes")
    assert project.files() != fork.files() and "dev.db" in project.files()
    insert(project.root, 3)
    mine = project.files()

    project.tm("replay", ids[1], "--yes", status=4)
    assert project.files() == mine
    project.tm("replay", ids[1], "--force", "--yes")
    assert project.files() == fork.files()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Name an ID"),
        (["zzzzzzzz"], "There is no snapshot"),
        (["last^"], "is a state"),
        (["last", "--turn"], "not made by an agent"),
        (["--session", "nobody"], "No session is named"),
        (["last", "--force", "--conflicts", "mine"], "Forcing"),
    ],
)
def test_bad_input_names_its_cause(project, words, cause):
    project.snapshot({"a": "a\n"})
    assert cause in project.tm("replay", *words, "--yes", status=None).stderr


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 25))])
def test_two_sides_edit_their_own_lines_and_a_replay_gives_both(project, tmp_path, seed):
    """Each line has one owner, so the right merge is known, as is each call's own part."""
    chance = random.Random(seed)
    slots = [(name, number) for name in ("a.py", "d/b.py") for number in range(12)]
    chance.shuffle(slots)
    ours, theirs, hand = slots[:8], slots[8:20], slots[20:]

    def text(values):
        def block(name, n):
            return f"def {name[-4]}{n}():\n    {name[-4]}_{n} = {values.get((name, n), 0)}\n\n\n"

        return {name: "".join(block(name, n) for n in range(12)) for name in ("a.py", "d/b.py")}

    project.snapshot(text({}))
    if seed % 2:
        with Project(tmp_path / "fork") as stranger:
            stranger.snapshot(text({}))
    else:
        project.tm("fork", "last", str(tmp_path / "fork"), "--yes")
    here, there, edits = {}, {}, []
    with Project(tmp_path / "fork") as fork:
        for value in range(1, 7):
            edits.append(dict.fromkeys(chance.sample(theirs, 2), value))
            last = fork.edit(text(there := there | edits[-1]))
            fork.snapshot(text(there := there | {chance.choice(hand): value}))
            project.snapshot(text(here := here | {chance.choice(ours): value}))

    project.tm("replay", last, "--turn", "--yes")

    copies = calls(project)
    assert len(copies) == len(edits)
    while edits:
        assert project.files() == text(here | {k: v for one in edits for k, v in one.items()})
        project.undo(copies.pop()["id"])
        edits.pop()
    assert project.files() == text(here)
