from agent_time_machine.resources import timeline
from tests.resources.results import call, change, outside, run


def story(snapshots, runs=(), **options):
    return [
        (
            group.newest["prompt"],
            [timeline.action(each) for each in group.events],
            group.folded_calls,
        )
        for group in timeline.group(snapshots, runs, **options)
    ]


def test_a_prompt_is_one_block_unless_the_order_is_asked_for():
    snapshots = [call("tax", "c"), call("tax", "b"), outside("mine"), call("tax", "a")]

    assert story(snapshots) == [("tax", ["Edit c", "Edit b", "Edit a"], 0), (None, ["mine"], 0)]
    assert story(snapshots, fold=False) == [
        ("tax", ["Edit c", "Edit b"], 0),
        (None, ["mine"], 0),
        ("tax", ["Edit a"], 0),
    ]


def test_the_same_words_in_two_sessions_are_two_prompts():
    assert len(story([call("go on", "a"), call("go on", "b", session="two")])) == 2


def test_a_long_turn_is_folded_but_never_its_deletions_or_labels():
    edits = [call("tax", f"f{number}") for number in range(8)]
    removal = call("tax", change("db", "deleted"), command="rm db")
    labelled = call("tax", "good", labels=["works"])

    [(_, shown, folded)] = story([*edits, removal, labelled])

    assert shown == [*(f"Edit f{number}" for number in range(5)), "rm db", "Edit good"]
    assert folded == 3


def test_only_a_commands_latest_failure_is_shown():
    edit = call("tax", "a")
    runs = [
        run("tax", "pytest", 0, edit),
        run("tax", "mypy", 1, edit),
        run("tax", "pytest", 1, edit),
        run("tax", "mypy", 1, edit),
    ]

    assert story([edit], runs) == [("tax", ["mypy", "Edit a"], 3)]


def test_a_run_stands_above_the_state_it_ran_against_or_else_by_its_time():
    new = call("tax", "new", time="2026-03-01T12:00:05+00:00")
    old = call("tax", "old")
    runs = [
        run("tax", "by time", 0, None, time="2026-03-01T13:00:02+01:00"),
        run("tax", "by state", 0, old, time=new["time"]),
    ]

    assert story([new, old], runs, fold=False) == [
        ("tax", ["Edit new", "by time", "by state", "Edit old"], 0)
    ]


def test_saves_of_one_file_fold_and_saves_of_others_do_not():
    snapshots = [outside("cart.ts") for _ in range(6)] + [outside("tax.ts")]

    assert story(snapshots) == [(None, ["cart.ts, 6 saves"], 0), (None, ["tax.ts"], 0)]
    assert len(story(snapshots, fold=False)) == 7


def test_churn_folds_whatever_files_it_touches():
    snapshots = [outside(name, churn=True) for name in ("a.log", "b.log", "c.log")]

    assert story(snapshots) == [(None, ["ignored files, 3 changes"], 0)]


def test_a_safety_snapshot_shows_only_if_it_saved_something_new():
    snapshots = [outside(cause="safety"), outside("unsaved.txt", cause="safety")]

    assert story(snapshots) == [(None, ["unsaved.txt"], 0)]


def test_a_branch_switch_divides_the_unfolded_prompt_that_made_it():
    switch = call("tax", "a", "b", "c", divider="main → tax")

    groups = timeline.group([call("tax", "a"), switch, call("tax", "b")], [], fold=False)

    assert [group.is_prompt for group in groups] == [True, False, True]
    assert timeline.git_move(switch) == "git: main → tax, 3 files"


def test_a_deletion_names_the_ignored_file_that_went_with_it():
    snapshot = outside(
        change("data", "deleted", kind="folder"),
        change("data/a.csv", "deleted"),
        change("data/dev.db", "deleted", ignored=True),
    )

    assert timeline.deletion(snapshot) == "2 files deleted, ignored data/dev.db too"
    assert timeline.touched(snapshot) == "data/a.csv, data/dev.db"


def test_a_move_does_not_read_as_a_deletion_alone():
    moved = outside(change("lib/a", "deleted"), change("src/a", "added"), "index.js")

    assert timeline.deletion(moved) == "1 file deleted, 1 added, 1 modified"
    assert timeline.deletion(moved | {"change_count": 9}, brief=True) == "1 file deleted, 1+ added"


def test_each_ignored_file_that_a_prompts_calls_changed_gets_one_line():
    files = ("dev.log", "dev.log", "dev.db", "dev.log")
    calls = [call("reset", change(name, ignored=True), churn=True) for name in files]

    (group,) = timeline.group(calls, [])

    assert [event.snapshot for event in group.events] == [calls[0], calls[2]]
    assert group.folded_calls == 2
