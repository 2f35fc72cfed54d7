import json

import pytest

from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.store.model.errors import BadInput
from tests.project import ODD_NAME


def ids(project, **options):
    return [each["id"] for each in list_snapshots(project.ctx, **options)["snapshots"]]


def ran(project, command, **details):
    with project.call(command, **details):
        pass


def test_a_call_is_listed_with_its_cause_and_a_test_run_beside_it(project):
    project.snapshot({"cart.py": "a\nb\n"})
    project.prompt("speed up")
    with project.call("sed -i s/b/c/ cart.py", exit_status=2) as call:
        project.write({"cart.py": "a\nc\nd\n"})
    ran(project, "pytest", exit_status=1)

    listing = list_snapshots(project.ctx)

    newest, (run,) = listing["snapshots"][0], listing["runs"]
    cause = [newest[key] for key in ("id", "cause", "agent", "prompt", "tool", "exit_status")]
    assert cause == [call.id, "call", "claude-code", "speed up", "Bash", 2]
    assert [list(change.values()) for change in newest["changes"]] == [
        ["cart.py", "modified", "file", False, 2, 1]
    ]
    assert (run["command"], run["exit_status"], run["snapshot"]) == ("pytest", 1, call.id)


def test_listing_first_records_what_is_new(project):
    project.snapshot({"a": "1"})
    project.write({"a": "2"})

    assert list_snapshots(project.ctx)["snapshots"][0]["cause"] == "outside"


def test_an_unrecorded_folder_is_an_empty_list_and_stays_unrecorded(project):
    listing = list_snapshots(project.ctx)

    assert listing["snapshots"] == [] and "tm snapshot" in listing["warnings"][0]
    assert not project.home.path.exists()


def test_filters_choose_by_path_session_agent_time_and_deletion(project):
    first = project.snapshot({"src/a": "1", "src2": "1"})
    edit = project.edit({"src/a": "2"}, session="alpha-1")
    removal = project.edit({"src2": None}, agent="codex", session="beta-1")
    removal_time = list_snapshots(project.ctx)["snapshots"][0]["time"]

    assert ids(project, path="src") == ids(project, path="src/a") == [edit, first]
    assert ids(project, path="src/never") == []
    assert ids(project, session="alpha-1") == ids(project, session="al") == [edit]
    assert ids(project, agent="claude") == ids(project, agent="claude-code") == [edit]
    assert ids(project, deleted=True) == ids(project, since=removal_time) == [removal]
    assert ids(project, deleted=True, path="src") == []


def test_an_unknown_session_is_named_and_an_ambiguous_one_refused(project):
    project.snapshot({"a": "1"})
    project.edit({"a": "2"}, session="s1")
    project.edit({"a": "3"}, session="s2")

    assert list_snapshots(project.ctx, session="s3")["warnings"] == [
        "No session 's3' was recorded here."
    ]
    with pytest.raises(BadInput, match="s2, s1"):
        list_snapshots(project.ctx, session="s")


def test_a_mass_deletion_is_flagged_and_a_cut_list_keeps_the_path_asked_about(project):
    project.snapshot({f"data/{n:02}": "x" for n in range(30)})
    project.snapshot({"data": None})

    listed = list_snapshots(project.ctx, path="data/29", max_changes=2)["snapshots"][0]

    assert (listed["mass_deletion"], listed["deleted_count"]) == (True, 30)
    assert [change["path"] for change in listed["changes"]] == ["data/29", "data"]


@pytest.mark.parametrize("size", [{"limit": 1}, {"limit": 3}, {"max_chars": 1500}])
def test_pages_give_everything_once_while_the_timeline_grows(project, size):
    project.snapshot({"a": "start"})
    for step, runs in enumerate([0, 7, 1, 0, 6]):
        project.edit({"a": str(step)})
        for number in range(runs):
            ran(project, f"check {step} {number}")
    whole = list_snapshots(project.ctx)

    pages = [list_snapshots(project.ctx, **size)]
    while cursor := pages[-1]["next_cursor"]:
        project.edit({"a": cursor})
        pages.append(list_snapshots(project.ctx, cursor=cursor, **size))

    assert pages[0]["snapshots"] and len(pages) > 1
    for key in ("snapshots", "runs"):
        assert [each for page in pages for each in page[key]] == whole[key]


def test_a_cursor_from_elsewhere_is_refused(project):
    project.snapshot({"a": "1"})

    with pytest.raises(BadInput, match="not a cursor"):
        list_snapshots(project.ctx, cursor="1 OR 1")


@pytest.mark.skipif(ODD_NAME.isprintable(), reason="names must be UTF-8 here")
def test_names_that_are_not_utf8_give_valid_json_that_finds_them_again(project):
    project.snapshot({"a": "1"})
    added = project.snapshot({ODD_NAME: "1"})

    listing = list_snapshots(project.ctx)
    spelt = listing["snapshots"][0]["changes"][0]["path"]

    assert rb"caf\\xe9" in json.dumps(listing, ensure_ascii=False).encode()
    assert ids(project, path=spelt) == [added]
