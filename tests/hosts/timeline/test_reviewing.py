"""Reviewing a prompt's work, and finding one's way, in `tm ui`."""

import re
import shlex
import struct
import subprocess
import zlib
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from tests.desktop import story
from tests.hosts.timeline.browser import Person, expect
from tests.project import Project
from tests.server.events.dialects import Claude

TEXT = "".join(f"line {n}\n" for n in range(1, 41))
MODULE = "".join(f"def step_{n}():\n    return {n}\n" for n in range(10))


def png(side):
    """A square of one colour, which is darker the larger it is."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    pixels = zlib.compress((b"\0" + bytes([200 - side, 90, 220]) * side) * side)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def git(project, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *words], cwd=project.root, check=True, capture_output=True)


def replace(project, old, new):
    return {"notes.txt": project.files()["notes.txt"].replace(f"{old}\n", f"{new}\n")}


def test_an_interrupted_prompt_beside_another_session_is_one_row_with_its_own_diff(
    visit, project, page
):
    project.write({"notes.txt": TEXT, "old.py": MODULE, "logo.png": png(40)})
    git(project, "init", "-b", "main")
    project.snapshot()
    project.prompt("tidy the notes")
    project.prompt("write the plan", **story.CODEX)
    project.edit(replace(project, "line 10", "LINE 10"))
    project.snapshot(replace(project, "line 20", "by hand"))
    project.edit(replace(project, "line 38", "by codex"), **story.CODEX)
    project.edit({"old.py": None, "new.py": MODULE, "logo.png": png(120)}, subagent="a1")
    with project.call("git add new.py && git commit -m Rename"):
        git(project, "add", "new.py")
        git(project, "commit", "-m", "Rename")
    person = visit()
    added = person.view.locator(".added .code")

    expect(person.timeline.locator(".prompt")).to_have_text(
        [re.compile("3 calls, 3 files.*tidy the notes.*1 commit"), re.compile("write the plan")]
    )
    person.prompt("tidy the notes").click()
    person.sees("old.py → new.py", "40 × 40", "120 × 120")
    expect(person.view.get_by_role("list", name="In git")).to_contain_text("main")
    expect(added).to_have_text(["LINE 10"])
    person.press("Commit or fork")
    person.look("page-prompt")
    commit, fork = (shlex.split(line) for line in person.view.locator(".copy").all_inner_texts())
    assert (commit[3], fork[3]) == ("commit", "fork")
    person.press("Commit or fork")

    # A mark stays through a reload, and goes when the running prompt changes that file again.
    for _ in range(3):
        page.keyboard.press("v")
    page.reload()
    person.sees("3 files, 3 viewed")
    project.edit(replace(project, "line 12", "LINE 12"))
    expect(added).to_have_text(["LINE 10", "LINE 12"])
    person.sees("4 calls", "2 viewed")

    person.press("To the end of the file")
    person.sees("line 16")
    person.press("6 unchanged lines", exact=False)
    expect(person.view.locator(".same .code").first).to_have_text("line 1")
    person.view.get_by_role("region", name="Changed lines").press("End")
    expect(person.view.locator(".same .code").last).to_have_text("line 40")
    expect(person.view).not_to_contain_text(re.compile("by hand|by codex"))

    person.press("general-purpose", exact=False)
    person.sees("Undo subagent", "old.py → new.py")
    expect(person.view).not_to_contain_text("notes.txt")
    person.ui.get_by_label("Session", exact=True).select_option(story.CODEX["session"])
    person.prompt("write the plan").click()
    person.sees("Undo turn")
    expect(added).to_have_text(["by codex"])

    project.tm(*fork[1:], "--yes")
    with Project(Path(fork[-1])) as other:
        other.prompt("try it again", session="s2")
        other.edit({"again.txt": "another way\n"}, session="s2")
    page.keyboard.press("w")
    person.sees("tidy the notes", "try it again")
    person.look("page-sessions")
    page.set_viewport_size({"width": 300, "height": 800})
    person.press("try it again", exact=False)
    expect(added).to_have_text(["another way"])
    page.reload()
    expect(person.ui.get_by_label("Project")).to_be_visible()
    person.inspect("page-projects")
    page.go_back()
    person.sees("Sessions, worktrees and forks")


def test_a_prompt_longer_than_a_page_is_whole(visit, project):
    project.snapshot({"log.txt": ""})
    project.prompt("count to 210")
    for n in range(210):
        project.edit({"log.txt": "".join(f"{each}\n" for each in range(n + 1))})
    person = visit()

    expect(person.prompt("count to 210")).to_contain_text("210 calls, 1 file+210")
    person.prompt("count to 210").click()
    person.sees("210 calls")
    expect(person.view.get_by_role("group", name="log.txt")).to_contain_text("+210")
    person.press("Hide the calls of each prompt", person.ui)
    expect(person.timeline.get_by_role("option")).to_have_count(2)


def test_a_prompt_names_what_it_wrote_elsewhere_and_is_still_shown_once_undone(
    visit, project, scratch_environment
):
    (scratch_environment / "thesis.txt").write_text("years of work")
    project.snapshot({"a.txt": "one\n"})
    (claude := Claude(project)).prompt("make room")
    claude.shell("echo two > a.txt")
    claude.shell("rm ~/thesis.txt")
    person = visit()

    person.prompt("make room").click()
    person.sees("thesis.txt deleted", "two")
    person.look("page-prompt-elsewhere")
    project.tm("undo", "--turn", "--yes")
    person.sees("This work has been undone")
    expect(person.view.locator(".added .code")).to_have_text(["two"])
    expect(person.timeline.locator(".prompt")).to_contain_text("undone")


def test_back_forward_and_reload_keep_the_place_and_the_keys_work_at_once(visit, shop, page):
    person = visit()
    path, search = person.ui.get_by_label("Path", exact=True), person.ui.get_by_role("searchbox")
    person.sees("Fixtures are made on demand")
    page.keyboard.press("j")
    person.sees("25 files deleted")

    path.fill("tax.py")
    person.sees("@cache")
    person.search("ROUND_DOWN")
    person.sees("Only api/tax.py", "within the filter")
    person.look("page-search-filtered")
    person.press("Show all")
    person.view.get_by_role("button", name="api/price.py:26 added").click()
    page.reload()
    expect(person.view.locator(".found")).to_contain_text("rounding=ROUND_DOWN")
    expect(path).to_have_value("tax.py")
    expect(search).to_have_value("ROUND_DOWN")

    person.press("Undo call")
    person.press("Cancel")
    page.go_back()
    person.sees("Search: ROUND_DOWN")
    page.go_back()
    person.sees("@cache")
    page.go_back()
    person.sees("25 files deleted")
    expect(path).to_have_value("")
    expect(person.row("rm -rf")).to_have_attribute("aria-selected", "true")
    page.go_forward()
    expect(path).to_have_value("tax.py")
    entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert len(entries) > 4 and not any("token" in each["url"] for each in entries)

    page.set_viewport_size({"width": 300, "height": 720})
    page.goto(page.url.split("#")[0] + f"#view=nonsense&view=change&id={shop.readme}")
    page.reload()
    person.sees("Fixtures are made on demand")
    expect(person.ui.locator("[aria-selected=true]")).to_contain_text("README.md")
    page.keyboard.press("j")
    person.sees("25 files deleted")
    page.keyboard.press("f")
    expect(path).to_be_focused()


def test_a_place_that_is_reached_in_haste_is_shown_like_any_other(visit, shop, page):
    person = visit()
    person.sees("Fixtures are made on demand")

    # Neither names a change, and the second comes before the page has had a turn to itself.
    page.evaluate("""async () => {
        location.hash = "view=keys";
        await Promise.resolve();
        location.hash = "view=nonsense";
    }""")
    person.sees("Fixtures are made on demand")

    # After a reload, the place before is known only by its address, which names no change.
    person.row("rm -rf").click()
    page.reload()
    expect(person.row("rm -rf")).to_have_attribute("aria-selected", "true")
    page.go_back()
    person.sees("Fixtures are made on demand")


def test_a_late_answer_does_not_move_a_person_who_has_gone_on(visit, shop, page):
    person, held = visit(), []
    person.press("Recording", person.ui)
    person.view.get_by_label("Label").fill("before lunch")
    page.route(
        "**/mcp",
        lambda route: (
            held.append(route) if "lunch" in route.request.post_data else route.fallback()
        ),
    )
    person.press("Take a snapshot")
    person.row("rm -rf").click()
    person.sees("25 files deleted")

    with page.expect_response(lambda answer: "lunch" in answer.request.post_data):
        held.pop().continue_()
    expect(person.row("before lunch")).to_be_visible()
    person.sees("25 files deleted")


def test_compare_blame_and_history_follow_the_work_and_its_renames(visit, project, page):
    project.snapshot({"src/old.py": MODULE, "other.txt": "1\n"})
    project.prompt("move it")
    moved = project.edit({"src/old.py": None, "src/new.py": MODULE})
    project.edit({"other.txt": "2\n"})
    address = visit().page.url.split("#")[0]
    zone, state = "Pacific/Chatham", page.context.storage_state()
    page.goto("about:blank")
    with page.context.browser.new_context(
        locale="en-US", timezone_id=zone, storage_state=state
    ) as abroad:
        person = Person(abroad.new_page())
        person.page.goto(f"{address}#path=old.py")
        person.sees("src/old.py → src/new.py")
        expect(person.ui).to_contain_text("src/new.py, earlier src/old.py")
        spelt = person.view.locator("time").inner_text()

        person.press("Compare")
        person.sees("Only src/new.py", "No difference in src/new.py")
        person.press("Show all")
        person.sees("other.txt")
        project.edit({"later.txt": "new work\n"})
        person.sees("new work")
        person.look("page-compare")

        # Each means the end of its second or its minute, when the file had been renamed.
        time = project.ctx.workspace.snapshots.get(moved).time
        clock = f"{datetime.fromtimestamp(time, ZoneInfo(zone)):%H:%M}"
        for typed in (spelt, clock):
            person.view.get_by_label("From").fill(typed)
            person.press("Compare")
            person.sees(f"From {typed}", "No difference in src/new.py")

        person.page.goto(f"{address}#view=blame&path=src/old.py")
        person.sees("Blame: src/new.py", "It was called src/old.py")
        project.prompt("add a step")
        project.edit({"src/new.py": "import this\n" + MODULE})
        expect(person.view.locator(".blamed").first).to_contain_text("add a step")


def test_search_has_more_and_gives_it_even_if_new_work_comes_between(visit, project, page):
    project.snapshot({"a": "1"})
    project.edit({"many.txt": "needle\n" * 450})
    person, held = visit(), []
    person.search("needle")
    person.sees("200 lines, newest first. There are more.")

    def is_next_page(request):
        return "time_machine_search" in request.post_data and '"cursor"' in request.post_data

    page.route(
        "**/mcp",
        lambda route: (
            held.append(route) if is_next_page(route.request) and not held else route.fallback()
        ),
    )
    person.press("Load more")
    project.edit({"new.txt": "needle\n"})
    person.sees("new.txt", "400 lines")
    held[0].continue_()
