"""`tm diff` of a prompt, a session or a subagent."""

import os

from agent_time_machine.server.actions.history.own_diffs import WorkDiff
from tests.server.loop.daily import CODEX, NUMBERS, applied, change, signed


def test_a_prompts_patch_leads_from_its_start_and_has_only_its_lines(project, tmp_path):
    project.snapshot({"a.py": NUMBERS})
    project.prompt("mine")
    project.prompt("theirs", **CODEX)
    first = project.edit(change(project, "a.py", "= 3\n", "= 'mine'\n"))
    project.write(change(project, "a.py", "= 4\n", "= 'by hand'\n"))
    project.edit({"a.py": project.files()["a.py"] + "def theirs():\n    pass\n"}, **CODEX)
    project.edit({"a.py": project.files()["a.py"] + "def mine():\n    return 1\n"})

    patch = project.tm("diff", "--turn", first).stdout

    wanted = NUMBERS.replace("= 3\n", "= 'mine'\n") + "def mine():\n    return 1\n"
    assert applied(patch, {"a.py": NUMBERS}, tmp_path / "copy") == {"a.py": wanted}
    assert project.tm("diff").stdout == project.tm("diff", "--session", "s1").stdout == patch
    assert signed(project.tm("diff", "--session", "s2").stdout) == ["+def theirs():", "+    pass"]


def test_lines_that_someone_overwrote_meanwhile_are_still_the_prompts(project, tmp_path):
    project.snapshot({"a.py": NUMBERS})
    project.edit(change(project, "a.py", "= 3\n", "= 33\n") | {"new.py": NUMBERS})
    project.write(change(project, "a.py", "= 33", "= 34") | change(project, "new.py", "= 1", "= 2"))
    project.edit(change(project, "a.py", "= 9", "= 99") | change(project, "new.py", "= 9", "= 0"))

    assert applied(project.tm("diff").stdout, {"a.py": NUMBERS}, tmp_path / "copy") == {
        "a.py": NUMBERS.replace("= 3\n", "= 33\n").replace("= 9", "= 99"),
        "new.py": NUMBERS.replace("= 9", "= 0"),
    }


def test_a_change_to_a_line_that_was_written_meanwhile_says_so(project):
    project.snapshot({"a.py": NUMBERS})
    project.edit(change(project, "a.py", "= 3\n", "= 33\n"))
    project.write(change(project, "a.py", "line_20", "by_hand = 1\nline_20"))
    project.edit(change(project, "a.py", "by_hand = 1", "by_hand = 2"))

    done = project.tm("diff")

    assert signed(done.stdout) == ["-line_3 = 3", "+line_3 = 33", "-by_hand = 1", "+by_hand = 2"]
    assert "In a.py this work changed what others wrote" in done.stderr


def test_renames_modes_links_and_binary_files_apply(project, tmp_path):
    before = {"a.py": NUMBERS, "b c.txt": "words\n", "run.sh": "true\n", "gone": "bye\n"}
    project.snapshot(before)
    with project.call("mv a.py x.py; mv 'b c.txt' é.txt; chmod +x run.sh; ln -s x.py link"):
        os.rename(project.root / "a.py", project.root / "x.py")
        os.rename(project.root / "b c.txt", project.root / "é.txt")
        (project.root / "run.sh").chmod(0o755)
        (project.root / "link").symlink_to("x.py")
    project.edit(change(project, "x.py", "= 3\n", "= 33\n") | {"gone": None, "bin": "\0\1"})

    patch = project.tm("diff").stdout

    assert "rename from a.py\nrename to x.py\n" in patch
    assert "line_20" not in patch
    linked = {"link": project.files()["x.py"]}
    assert applied(patch, before, tmp_path / "copy") == project.files() | linked
    assert os.access(tmp_path / "copy/run.sh", os.X_OK)
    assert "a.py → x.py" in project.tm("diff", "--stat").stdout
    [file] = project.json("diff", "--", "a.py")["files"]
    assert (file["path"], file["renamed_from"], file["lines_added"]) == ("x.py", "a.py", 1)


def test_a_file_that_the_person_renamed_meanwhile_keeps_its_old_name(project, tmp_path):
    project.snapshot({"a.py": NUMBERS})
    project.edit(change(project, "a.py", "= 3\n", "= 33\n"))
    project.snapshot({"b.py": project.files()["a.py"], "a.py": None})
    project.edit(change(project, "b.py", "= 9", "= 99"))

    result = applied(project.tm("diff").stdout, {"a.py": NUMBERS}, tmp_path / "copy")

    assert result == {"a.py": project.files()["b.py"]}


def test_what_was_undone_is_left_out_unless_asked_for(project):
    project.snapshot({"a.py": NUMBERS})
    wrong = project.edit({"wrong.py": "x = 1\n"})
    project.undo(wrong)
    project.edit({"a.py": NUMBERS.replace("= 3\n", "= 33\n").replace("= 20", "= 0")})
    project.undo(line="a.py:21")

    done = project.tm("diff")

    assert signed(done.stdout) == ["-line_3 = 3", "+line_3 = 33"]
    assert "--undone" in done.stderr
    assert {"+x = 1", "+line_20 = 0"} < {*signed(project.tm("diff", "--undone").stdout)}


def test_a_formatters_run_is_one_line_for_a_reader_and_whole_in_a_pipe(project, tmp_path):
    before = {"a.py": NUMBERS.replace(" = ", "="), "b.py": "x=f('a')\n"}
    project.snapshot(before)
    project.edit(change(project, "a.py", "=3\n", "=33\n"))
    with project.call("ruff format ."):
        project.write({"a.py": NUMBERS.replace("= 3\n", "= 33\n"), "b.py": 'x = f("a")\n'})

    read = WorkDiff(project.ctx, None, "turn", fold=True).result()

    assert signed(read["patch"]) == ["-line_3 = 3", "+line_3 = 33"]
    assert "(ruff format .) also changed the layout of 2 files" in read["warnings"][0]
    assert applied(project.tm("diff").stdout, before, tmp_path / "copy") == project.files()


def test_a_command_that_changes_meaning_by_indentation_is_not_folded(project):
    project.snapshot({"a.py": "if x:\n    y()\nz()\n"})
    with project.call("sed -i 3s/^/..../ a.py"):
        project.write({"a.py": "if x:\n    y()\n    z()\n"})

    assert "+    z()" in WorkDiff(project.ctx, None, "turn", fold=True).result()["patch"]


def test_private_content_stays_out(project):
    project.snapshot({".gitignore": "notes.txt\n", "a.py": "x = 1\n"})
    key = "API_KEY=9f8e7d6c5b4a39281706f5e4d3c2b1a0\n"
    project.edit({".env": key, "notes.txt": "my diary\n", "a.py": "x = 2\n"})
    project.edit({"copy.txt": key})

    done = project.tm("diff")

    assert signed(done.stdout) == ["-x = 1", "+x = 2"]
    assert all(name in done.stderr for name in (".env", "notes.txt", "copy.txt"))
    asked = project.tm("diff", "--ignored").stdout
    assert "my diary" in asked
    assert "9f8e" not in asked


def test_pages_add_up_while_the_prompt_goes_on(project):
    project.snapshot({"a.py": ""})
    id = project.edit({"a.py": NUMBERS, "b.py": NUMBERS * 2})
    whole, pages, cursor = project.tm("diff").stdout, [], None
    while cursor or not pages:
        page = WorkDiff(project.ctx, id, "turn", cursor=cursor).result(max_chars=700)
        pages.append(page["patch"])
        cursor = page["next_cursor"]
        project.edit({"a.py": f"x = {len(pages)}\n"})

    assert len(pages) > 2
    assert "".join(pages) == whole


def test_bad_input_says_what_to_do(project):
    by_hand = project.snapshot({"a.py": "x = 1\n"})
    assert "No agent's call has changed a file here" in project.tm("diff", status=1).stderr
    call = project.edit({"a.py": "x = 2\n"})

    assert "not made by an agent" in project.tm("diff", "--turn", by_hand, status=1).stderr
    assert "not by a subagent" in project.tm("diff", "--subagent", call, status=1).stderr
    assert "No session 'zz'" in project.tm("diff", "--session", "zz", status=1).stderr
    for words in (["--subagent"], [call, "--session", "s1"], ["--turn", call, call], ["a.py"]):
        project.tm("diff", *words, status=2)
