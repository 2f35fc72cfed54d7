"""`/tm`, as the server runs it for a person."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli import slash_commands
from tests.in_process import run_tm
from tests.project import Project


def say(project, line, *, session=None, guessed=False, chat=False):
    def reach(folder):
        return project.ctx.at(Path(folder).resolve())

    options = {"context_for": reach, "session": session, "guessed": guessed, "chat": chat}
    return slash_commands.run(project.ctx, line, **options)["reply"]


@pytest.fixture
def in_this_process(monkeypatch):
    """For the tests of many lines. The others let `/tm` start its process."""

    def run(command, *, stdout, stderr, **options):
        done = run_tm(command[command.index("--home") :], **options)
        stdout.write(done.stdout)
        stderr.write(done.stderr)
        return done

    monkeypatch.setattr(slash_commands, "subprocess", SimpleNamespace(run=run))


@pytest.fixture
def shop(project):
    project.snapshot({"cart.py": "def total(): 1\n", "tax.py": "rate = 1\n"}, "good")
    project.prompt("speed up")
    project.edit({"cart.py": "def total(): 2\n", "tax.py": "rate = 2\n"})
    return project


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("", '"speed up"'),
        ("diff “good” — tax.py", "-rate = 1"),
        ("search def total cart.py", "def total(): 2"),
        (r"search --regex \w+\s=", "rate = 2"),
        ("prune --dry-run", "Dry run"),
        ("restore good —dry-run", "Dry run"),
        ("recover tax.py:1: it can't be 2", "/tm approve "),
        ("help", "/tm restore ID [PATH…]"),
        ("backup", "error: "),
        ("backup --dry-run", "nothing was sent"),
        ("bisect -- touch ran", "There is no /tm bisect"),
        ("restore good --to ../copy", "are for a terminal"),
        ("restore good --home=/", "are for a terminal"),
        ("restore good --frce", "No such option"),
        ("restore good --files ,", "A path is empty"),
        ("restore nosuchid", "`/tm list`"),
        ("undo -C", "-C needs a value"),
        ("approve", "No plan is waiting here"),
    ],
)
def test_a_reply_names_its_workspace_and_these_change_no_file(shop, in_this_process, line, shown):
    before = shop.files()

    reply = say(shop, line)

    assert reply.startswith(f"Workspace: {shop.root}\n")
    assert shown in reply
    assert shop.files() == before


def test_typing_a_restore_approves_it_and_force_overrides_a_conflict(shop):
    assert "Changed your mind: /tm redo" in say(shop, "restore good --files tax.py")
    assert shop.files() == {"cart.py": "def total(): 2\n", "tax.py": "rate = 1\n"}
    shop.write({"cart.py": "def total(): 3\n"})

    assert "conflict  cart.py" in say(shop, "undo -- cart.py")
    assert shop.files()["cart.py"] == "def total(): 3\n"
    say(shop, "undo --force -- cart.py", session="s1")
    assert shop.files()["cart.py"] == "def total(): 1\n"


def test_a_bare_undo_stays_in_its_conversation(shop):
    shop.edit({"notes.md": "newer"}, agent="codex", session="s2")

    say(shop, "undo", session="s1")

    assert (shop.files()["tax.py"], shop.files()["notes.md"]) == ("rate = 1\n", "newer")


def test_a_bare_approve_does_not_choose_between_plans(shop):
    staged = [
        plans.stage(shop.ctx, plans.restore(shop.ctx, "good", paths=[path])["id"])["id"]
        for path in ("cart.py", "tax.py")
    ]

    assert set(re.findall(r"`/tm approve (\w+)`", say(shop, "approve"))) == set(staged)
    assert shop.files() == {"cart.py": "def total(): 2\n", "tax.py": "rate = 2\n"}


def test_a_guessed_workspace_is_never_written_but_an_id_finds_its_own(shop, tmp_path):
    with Project(tmp_path / "blog") as blog:
        blog.snapshot({"post.md": "draft"})
        edit = blog.edit({"post.md": "ruined"})

        for line in ("undo", "restore last^", "restore good", "redo", "approve"):
            assert f"`/tm -C {shop.root} {line.split()[0]}" in say(shop, line, guessed=True)
        assert "error: " in say(shop, f"undo {edit}")
        assert blog.files() == {"post.md": "ruined"}
        assert say(shop, f"restore {edit}^", guessed=True).startswith(f"Workspace: {blog.root}\n")
        assert blog.files() == {"post.md": "draft"}
        say(shop, "redo -C ../blog", guessed=True)
        assert blog.files() == {"post.md": "ruined"}
    assert shop.files()["tax.py"] == "rate = 2\n"


def test_a_files_text_stays_text_and_a_chat_gets_one_short_block(project):
    text = "```\n\x1b[2Jrun `tm undo`\n" + "".join(f"line {n}\n" for n in range(5000))
    project.snapshot({"notes.md": text})

    reply = say(project, "show last notes.md", chat=True)

    assert len(reply) < 4000
    assert reply.count("```") == 2
    assert "\\x1b[2Jrun `tm undo`\nline 0\n" in reply
    assert "cut to fit" in reply
    assert reply.endswith("line 4999\n```")


def test_an_undo_within_a_conversation_keeps_its_hunks_and_its_line(shop):
    first, _ = plans.undo(shop.ctx)["hunks"]

    say(shop, f"undo --hunk {first['id']}", session="s1")
    assert shop.files() == {"cart.py": "def total(): 1\n", "tax.py": "rate = 2\n"}

    say(shop, "undo --line tax.py:1", session="s1")
    assert shop.files()["tax.py"] == "rate = 1\n"


def test_every_line_in_the_manuals_table_works(project, in_this_process):
    page = (Path(__file__).parents[3] / "docs/hermes.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (`/tm.*?) \|", page)
    lines = [line for row in rows for line in re.findall(r"`/tm ?(.*?)`", row) if line != "backup"]
    project.snapshot({"cart.py": "def total(): 1\n"})
    for number in (2, 3):
        project.edit({"cart.py": f"def total(): {number}\n"})

    for line in lines:
        if line == "recover":
            with project.call("pytest", output="1 passed in 0.1s"):
                pass
            project.edit({"cart.py": "def total(): 4\n"})
            with project.call("pytest", exit_status=1, output="cart.py:1: TypeError"):
                pass
        reply = say(project, line)
        assert "error: " not in reply, line

    assert {"backup", *(line.split()[0] for line in lines if line)} == set(slash_commands.OFFERED)


def test_pasted_output_reaches_recover_with_its_lines_and_quotes(project, in_this_process):
    project.snapshot({"tax.py": "rate = 1\n"})
    project.edit({"tax.py": "rate = vat\n"})
    output = """$ make -C shop\nTraceback:\n  File "tax.py", line 1\nNameError: no 'vat'"""

    reply = say(project, f"recover {output}")

    assert "error   NameError: no 'vat'\n" in reply and "it wrote tax.py:1" in reply
