"""How results are laid out, given as literals so that every kind of line can be reached."""

import click

from agent_time_machine.resources import timeline
from agent_time_machine.server.cli.terminal import clip, table, width
from agent_time_machine.server.cli.views.patch import patch_lines
from agent_time_machine.server.cli.views.timeline import timeline_lines
from tests.resources.results import call, change, outside, run

LONG_AGO = "2020-03-01T12:00:00+00:00"


def shown(snapshots, runs=(), columns=80):
    for each in (*snapshots, *runs):
        each["time"] = LONG_AGO
    lines = timeline_lines(timeline.group(snapshots, runs), columns)
    return [click.unstyle(line) for line in lines]


def test_a_busy_timeline_fits_on_a_few_lines():
    gone = [change(f"fixtures/{n}", "deleted") for n in range(213)]
    gone.append(change("dev.db", "deleted", ignored=True))
    removal = call("clean up", *gone, id="k7qmx2ab", command="rm -rf *", mass_deletion=True)
    saves = [outside("web/cart.ts", id=f"save000{n}") for n in range(6)]
    switch = outside("a", "b", id="m2hd8xwp", divider="main → feat/tax")
    edit = call("speed up", "price.py", id="r4tnw9cd", lines_added=3, lines_removed=5)
    runs = [run("clean up", "pytest -q", 1, removal), run("speed up", "ls", 0, edit)]

    assert shown([removal, *saves, switch, edit], runs) == [
        'claude    "clean up"                                                 2020-03-01',
        "            pytest -q                     failed",
        "  k7qmx2ab  rm -rf *  ! 214 files deleted, ignored dev.db too",
        "outside   save0000  web/cart.ts, 6 saves                             2020-03-01",
        "──── git: main → feat/tax, 2 files ────  m2hd8xwp                    2020-03-01",
        'claude    "speed up"                                                 2020-03-01',
        "  r4tnw9cd  Edit price.py                 +3 -5",
        "  and 1 more call",
    ]


def test_a_move_that_a_call_made_shows_its_command_where_there_is_room():
    move = [call("go", "a", id="m2hd8xwp", command="git checkout -f old", divider="main → old")]

    assert shown(move)[1].startswith("──── git: main → old, 1 file ────  m2hd8xwp  git checkout -f")
    assert "checkout" not in shown(move, columns=50)[1]
    assert all(width(shown(move, columns=n)[1]) < n for n in range(56, 90))


def test_long_text_is_cut_for_a_terminal_and_whole_in_a_pipe():
    snapshots = [call("語" * 200, "a", command="x" * 200)]

    assert max(map(width, shown(snapshots, columns=60))) <= 60
    assert "語" * 200 in shown(snapshots, columns=None)[0]


def test_columns_line_up_around_wide_and_combining_characters():
    assert table([["日本", "1"], ["e\u0301", "2"]]) == ["日本  1", "e\u0301     2"]
    assert clip("日本語", 5) == "日本…"


def test_a_removed_line_that_looks_like_a_header_is_coloured_as_removed():
    chunks = [b"diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- com", b"ment\n+\tx\n"]

    assert list(patch_lines(chunks))[-2:] == [
        click.style("--- comment", fg="red"),
        click.style("+\tx", fg="green"),
    ]


def test_a_row_gives_up_details_before_it_wraps():
    gone = [change("src/old.py", "deleted"), change("node_modules", "deleted", ignored=True)]
    snapshots = [
        outside(*gone, change("new.py", "added"), undone=True, state="undone"),
        outside("src/application/settings.js", "b", "c", cause="restore", title="restore " * 9),
    ]

    lines = timeline_lines(timeline.group(snapshots, []), 80)

    assert max(map(width, lines)) < 80
    assert "2 files deleted, 1 added  undone" in click.unstyle(lines[0])


def test_a_here_document_shows_only_its_first_line():
    script = call("write it", "a.py", command="cat > a.py <<EOF\nprint(1)\nEOF\n")

    row = click.unstyle(timeline_lines(timeline.group([script], []), None)[1])

    assert "cat > a.py <<EOF …" in row and "print" not in row
