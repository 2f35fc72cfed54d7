import random
import sqlite3

import pytest

from agent_time_machine.server.actions.finding.searching import search
from agent_time_machine.server.recorder import maintenance
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.search import index


def found(project, text, **options):
    matches = search(project.ctx, text, **options)["matches"]
    return [(m["id"], m["change"], m["path"], m["line"], m["text"]) for m in matches]


def index_file(project):
    return project.ctx.workspace.folder / index.FILE


def test_it_names_the_calls_that_added_and_removed_a_text(project):
    project.snapshot({"cart.py": "a = 1\n"})
    project.prompt("add a tax rate")
    added = project.edit({"cart.py": "a = 1\nRATE = 20\n"})
    project.edit({"cart.py": "first = 0\na = 1\nRATE = 20\n"})
    with project.call("sed -i /RAT/d cart.py") as removed:
        project.write({"cart.py": "first = 0\na = 1\n"})

    assert found(project, "RATE") == [
        (removed.id, "removed", "cart.py", 3, "RATE = 20"),
        (added, "added", "cart.py", 2, "RATE = 20"),
    ]
    newest = search(project.ctx, "RATE")["matches"][0]
    assert (newest["prompt"], newest["command"]) == ("add a tax rate", "sed -i /RAT/d cart.py")


@pytest.mark.parametrize(
    "text", ["ab", "%", "_", '"', "a->b[0]", "\\n", "*", "税", "Привет", "مرحبا", "🙂", "' OR 1"]
)
def test_any_text_is_found_as_it_is_in_lines_and_prompts(project, text):
    project.snapshot({"f": "x\n"})
    project.prompt("unrelated")
    project.edit({"f": "x\ny\n"})
    project.prompt(f"write {text} there")
    change = project.edit({"f": f"x\ny\n<{text}>\n"})

    assert found(project, text) == [(change, "added", "f", 3, f"<{text}>")]
    assert [each["id"] for each in search(project.ctx, text)["mentions"]] == [change]


@pytest.mark.parametrize(
    "saved",
    [
        "café = 1\r\n".encode("utf-8-sig"),
        "café = 1\r\n".encode("utf-16"),
        "café = 1\n".encode("cp1252"),
        "café = 1".encode(),
    ],
)
def test_a_file_is_read_however_it_was_saved(project, saved):
    project.snapshot({"other": ""})
    change = project.edit({"f": saved})

    assert found(project, "^café = 1$", regex=True) == [(change, "added", "f", 1, "café = 1")]
    assert len(found(project, "cafe\u0301")) == 1


def test_moving_a_file_or_changing_its_line_ends_adds_no_text(project):
    project.snapshot({"a.py": "keep = 1\n"})
    project.edit({"a.py": None, "b.py": "keep = 1\n"})
    project.edit({"b.py": "keep = 1\r\n"})

    assert found(project, "keep") == []


def test_prompts_and_commands_are_found_even_where_nothing_changed(project):
    project.snapshot({"f": ""})
    project.prompt("Migrate the schema")
    project.edit({"f": "1"})
    last = project.edit({"f": "2"})
    with project.call("make migrate-check"):
        pass

    mentions = search(project.ctx, "migrate")["mentions"]

    assert [(each["id"], each["where"], each["text"]) for each in mentions] == [
        (None, "command", "make migrate-check"),
        (last, "prompt", "Migrate the schema"),
    ]


@pytest.mark.parametrize(
    "pattern",
    [r"mig\w+ the", "migratex? the", r"\bmigrate\b", r"\x6digrate", "nothing|migrate", "(?i)MIG"],
)
def test_a_pattern_finds_a_prompt_whatever_it_is_made_of(project, pattern):
    project.snapshot({"f": ""})
    project.prompt("migrate the schema")
    edit = project.edit({"f": "1"})

    assert [each["id"] for each in search(project.ctx, pattern, regex=True)["mentions"]] == [edit]


def test_the_line_is_right_where_folding_the_case_lengthens_the_text(project):
    project.snapshot({"f": ""})
    with project.call(f"echo {'ß' * 20}\nmake migrate\necho all is well and done"):
        pass

    assert search(project.ctx, "migrate")["mentions"][0]["text"] == "…make migrate…"


def test_of_a_long_script_only_the_line_with_the_text_is_given(project):
    project.snapshot({"f": ""})
    with project.call("cat <<END\nmake migrate\nEND"):
        pass

    assert search(project.ctx, "migrate")["mentions"][0]["text"] == "…make migrate…"


def test_ignored_files_and_credentials_reach_neither_result_nor_index(project):
    project.snapshot({".gitignore": "notes/\n"})
    project.edit({"notes/a": "private-words\n", ".env": "private-words\n", "open": "words\n"})
    project.edit({".gitignore": "", "notes/a": "other\n"})

    assert [match[2] for match in found(project, "words")] == ["open"]
    assert b"private" not in index_file(project).read_bytes()


def test_paths_and_sessions_narrow_it(project):
    project.snapshot({"f": ""})
    one = project.edit({"src/a": "x\n", "srcs/b": "x\n"}, session="one")
    two = project.edit({"lib/c": "x\n"}, session="two")

    assert found(project, "x", paths=["src"]) == [(one, "added", "src/a", 1, "x")]
    assert found(project, "x", session="two") == [(two, "added", "lib/c", 1, "x")]


@pytest.mark.parametrize("pattern", [r"\Atwo", r"two\Z", r"two(?!\s)", r"(?<!\s)two", "(?i)TWO"])
def test_a_pattern_sees_one_line_at_a_time(project, pattern):
    project.snapshot({"other": ""})
    project.edit({"f": "one\ntwo\nthree\n"})

    assert [match[3] for match in found(project, pattern, regex=True)] == [2]
    assert found(project, r"one\s+two", regex=True) == []


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("total(", "not a regular expression"),
        ("(" * 900 + ")" * 900, "not a regular expression"),
        ("(a|aa)+$", "too long"),
        ("((a{999}){999}){999}", "too long"),
        ("", "empty"),
        ("a\nb", "several lines"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_or_explosive_pattern_is_refused(project, pattern, problem):
    project.snapshot({"other": ""})
    project.edit({"f": "a" * 80 + "!\n"})

    with pytest.raises(BadInput, match=problem):
        search(project.ctx, pattern, regex=True)


def test_pages_give_every_match_once_while_the_history_grows(project, monkeypatch):
    monkeypatch.setattr(index, "_PART_BYTES", 150)
    project.snapshot({"other": ""})
    for number in range(3):
        project.edit({f"{number}/{name}": "hit\nhit\n" for name in "abcd"})
    whole, paged, cursor = search(project.ctx, "hit")["matches"], [], None

    while cursor or not paged:
        page = search(project.ctx, "hit", limit=5, cursor=cursor)
        paged += page["matches"]
        cursor = page["next_cursor"]
        project.edit({f"new{len(paged)}": "hit\n"})

    assert len(whole) == 24
    assert paged == whole


def test_the_idle_chore_indexes_and_what_came_since_is_still_found(project):
    project.snapshot({"f": ""})
    old = project.edit({"f": "needle\n"})
    maintenance.index_for_search(project.pool.handle(project.root))
    assert b"needle" in index_file(project).read_bytes()

    project.write({"g": "needle\n"})

    assert [match[2] for match in found(project, "needle")] == ["g", "f"]
    assert found(project, "needle")[1][0] == old


@pytest.mark.slow
def test_no_damage_to_the_index_changes_an_answer(project):
    project.snapshot({"f": ""})
    for number in range(12):
        project.edit({"f": f"needle {number}\n" * 30})
    right = found(project, "needle", limit=10_000)
    sound, chance = index_file(project).read_bytes(), random.Random(1)

    for _ in range(40):
        at, length = chance.randrange(len(sound)), chance.choice([1, 8, 3000])
        rest = chance.choice([sound[at + length :]] * 3 + [b""])
        index_file(project).write_bytes(sound[:at] + chance.randbytes(length) + rest)
        assert found(project, "needle", limit=10_000) == right

    index.drop_index(project.ctx.workspace)
    assert found(project, "needle", limit=10_000) == right
    assert sqlite3.connect(index_file(project)).execute("PRAGMA quick_check").fetchone() == ("ok",)


def test_a_pruned_snapshot_leaves_the_results_and_then_the_index(project):
    project.snapshot({"f": ""})
    pruned = project.edit({"f": "needle\n"})
    project.edit({"g": "other\n"})
    assert found(project, "needle")
    workspace = project.ctx.workspace

    workspace.sql.query("DELETE FROM snapshots WHERE id = ?", pruned)

    assert found(project, "needle") == []
    index.update_index(workspace)
    assert b"needle" not in index_file(project).read_bytes()
