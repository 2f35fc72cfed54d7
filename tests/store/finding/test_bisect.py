"""The command is a real process. `sh` keeps each run cheap; a few cases need Python."""

import os
import sys

import pytest

from agent_time_machine.server.actions.finding import recovering
from agent_time_machine.server.actions.finding.bisecting import bisect
from agent_time_machine.server.cli.trials import Command
from agent_time_machine.store.finding.scratch import scratch_folder
from agent_time_machine.store.model.errors import CannotWrite
from tests import needs
from tests.project import picture

CHECK = "grep -q good rate"
TAX = "def with_tax(price):\n    return price + price // 5\n"
TEST = "from tax import with_tax\n\nassert with_tax(100) == 120\n"


def run(project, script=CHECK, *, seconds=30):
    words = script if isinstance(script, list) else ["sh", "-c", script]
    needs.require(*["sh"] * (words[0] == "sh"))
    root = project.root
    return bisect(project.ctx, lambda copy: Command(words, root, root, copy), seconds=seconds)


def python(*arguments):
    return [sys.executable, "-S", *arguments]


def busy(project, number, name="work"):
    return [project.edit({f"{name}{n}": f"{n}\n"}) for n in range(number)]


@pytest.mark.parametrize("before", [0, 5, 12])
def test_a_silent_command_is_bisected_and_the_plan_keeps_later_work(project, before):
    project.snapshot({"rate": "good\n"})
    busy(project, before, "early")
    fault = project.edit({"rate": "bad\n"})
    busy(project, 12 - before)
    mended = project.files() | {"rate": "good\n"}

    result = run(project)

    assert (result["verdict"], result["culprit"]) == ("found", fault)
    assert result["undo_command"] == f"tm approve {result['plan']['id']}"
    project.apply(result["plan"])
    assert project.files() == mended


def test_a_good_first_guess_takes_four_runs(project):
    project.snapshot({"tax.py": TAX, "check.py": TEST})
    busy(project, 10, "early")
    fault = project.edit({"tax.py": TAX.replace("5", "4")})
    later = busy(project, 10)

    result = run(project, python("check.py"))

    assert [(trial["state"], trial["outcome"]) for trial in result["trials"]] == [
        ("today", "fail"),
        (f"before {later[0]}", "fail"),
        (f"before {fault}", "pass"),
        (f"today without {fault}", "pass"),
    ]
    assert (result["culprit"], result["runs"]) == (fault, 4)


def test_it_narrows_to_the_hunks_that_have_to_go(project):
    lines = [f"good {number}\n" if number % 3 == 0 else "-\n" for number in range(24)]
    project.snapshot({"rate": "".join(lines), "other": "a\n"})
    changed = "".join(lines).replace("good", "new")
    project.edit({"rate": changed, "other": "b\n"})

    result = run(project, "grep -q 'good 6' rate && grep -q 'good 15' rate")

    assert result["places"] == [{"path": "rate", "line": 7}, {"path": "rate", "line": 16}]
    project.apply(result["plan"])
    kept = changed.replace("new 6", "good 6").replace("new 15", "good 15")
    assert project.files() == {"rate": kept, "other": "b\n"}


def test_the_line_is_given_as_it_is_today(project):
    project.snapshot({"rate": "-\n-\ngood\n"})
    project.edit({"rate": "-\n-\nbad\n"})
    project.edit({"rate": "new\nnew\n-\n-\nbad\n"})

    assert run(project)["places"] == [{"path": "rate", "line": 5}]


@pytest.mark.slow
def test_two_files_are_picked_out_of_a_deletion_of_hundreds(project):
    project.snapshot({f"data/{number:03}": "x" for number in range(600)})
    with project.call("tidy up"):
        project.write({"data": None})

    result = run(project, "test -f data/123 && test -f data/477")

    assert [place["path"] for place in result["places"]] == ["data/123", "data/477"]


def test_narrowing_that_runs_out_of_runs_keeps_all_that_may_be_needed(project):
    project.snapshot({f"data/{number:02}": "x" for number in range(40)})
    with project.call("tidy up"):
        project.write({"data": None})
    check = "cat data/?[05] | grep -qx xxxxxxxx"

    project.apply(run(project, check)["plan"])

    assert run(project, check)["verdict"] == "passes"


SUITE = """\
echo '--- FAIL: TestOnline (0.00s)'; echo '    net_test.go:9: no network'
grep -q good rate || echo '--- FAIL: TestRate (0.00s)'
exit 1
"""


def test_a_namesake_of_a_test_that_always_failed_still_counts(project):
    suite = (
        "grep -q good rate || echo FAILED test_rate.py::test_basic; "
        "echo FAILED test_online.py::test_basic; exit 1"
    )
    project.snapshot({"rate": "good\n"})
    fault = project.edit({"rate": "bad\n"})
    busy(project, 2)

    assert run(project, suite)["culprit"] == fault


@pytest.mark.parametrize("before", [0, 6])
def test_a_test_that_always_failed_is_left_aside(project, before):
    project.snapshot({"rate": "good\n"})
    busy(project, before, "early")
    fault = project.edit({"rate": "bad\n"})
    busy(project, 5)

    result = run(project, SUITE)

    assert result["culprit"] == fault
    assert "apart from the tests that always failed" in result["summary"]
    assert result["warnings"] == [
        "1 test failed as far back as the history goes, so a run counted as a pass if nothing "
        "else failed: TestOnline."
    ]
    project.apply(result["plan"])
    assert run(project, SUITE)["verdict"] == "never-passed"


@pytest.mark.parametrize(
    "stopping",
    [
        "echo '--- FAIL: TestOnline (0.00s)'; exit 139",
        "printf 'tax.go:3:1: undefined: x\\nFAIL\\tshop/tax [build failed]\\n'; echo good >rate",
    ],
    ids=["a crash", "a package that does not build"],
)
def test_a_run_that_never_reached_the_other_tests_is_no_pass(project, stopping):
    project.snapshot({"rate": "good\n", "setup": ""})
    fault = project.edit({"rate": "bad\n"})
    project.edit({"setup": stopping})
    busy(project, 4)
    project.edit({"setup": ""})

    assert run(project, f". ./setup; {SUITE}")["culprit"] == fault


@pytest.mark.parametrize("broken", ["echo 'SyntaxError: x'; exit 1", "exit 125", "exit 1"])
@pytest.mark.parametrize("fault_at", [1, 4, 9])
@pytest.mark.slow
def test_states_broken_for_another_reason_are_not_blamed(project, broken, fault_at):
    project.snapshot({"rate": "good\n", "setup": ""})
    steps = {2: {"setup": broken}, 8: {"setup": ""}, fault_at: {"rate": "bad\n"}}
    ids = [project.edit(steps.get(n, {f"work{n}": ""})) for n in range(12)]

    assert run(project, f". ./setup; {CHECK}")["culprit"] == ids[fault_at]


def test_a_fault_that_was_mended_is_not_blamed_for_a_later_one(project):
    project.snapshot({"rate": "good\n"})
    for text in ("bad\n", "good\n"):
        busy(project, 4, text.strip())
        project.edit({"rate": text})
    fault = project.edit({"rate": "worse\n"})

    assert run(project)["culprit"] == fault


@pytest.mark.parametrize("away", ["git stash", "./put-aside"])
def test_a_fault_that_was_put_aside_and_brought_back_is_its_authors(project, away):
    project.snapshot({"rate": "good\n-\n-\n"})
    busy(project, 2, "early")
    fault = project.edit({"rate": "bad\n-\n-\n"})
    project.edit({"rate": "bad\n-\nlater\n"})
    with project.call(away):
        project.write({"rate": "good\n-\n-\n"})
    busy(project, 12)
    with project.call("./bring-back"):
        project.write({"rate": "bad\n-\nlater\n"})

    result = run(project)

    assert result["culprit"] == fault
    project.apply(result["plan"])
    assert project.files()["rate"] == "good\n-\nlater\n"


def test_a_command_that_threw_a_mend_away_is_the_culprit(project):
    project.snapshot({"rate": "good\n"})
    project.edit({"rate": "bad\n"})
    project.edit({"rate": "good, and better\n"})
    busy(project, 12)
    with project.call("git checkout rate") as call:
        project.write({"rate": "bad\n"})

    assert run(project)["culprit"] == call.id


def test_later_work_on_the_same_line_is_kept_where_it_can_be(project):
    project.snapshot({"rate": "good one\n"})
    fault = project.edit({"rate": "bad one\n"})
    project.edit({"rate": "bad two\n"})
    project.edit({"rate": None, "rate2": "bad two\n"})

    result = run(project, "cat rate* | grep -q good")

    assert result["culprit"] == fault
    project.apply(result["plan"])
    assert project.files() == {"rate2": "good two\n"}


def test_a_fault_whose_very_words_were_rewritten_goes_with_a_warning(project):
    project.snapshot({"rate": "good\n"})
    fault = project.edit({"rate": "bad\n"})
    project.edit({"rate": "worse\n"})

    result = run(project)

    assert result["culprit"] == fault
    assert "Later work is overwritten" in result["plan"]["warnings"][0]


def test_a_test_that_came_later_is_not_blamed_for_the_fault_that_it_shows(project):
    project.snapshot({"tax.py": TAX, "test_tax.py": "from tax import with_tax\n"})
    fault = project.edit({"tax.py": TAX.replace("5", "4")})
    project.edit({"test_tax.py": TEST})

    assert run(project, python("test_tax.py"))["culprit"] == fault


def test_a_wrong_edit_to_the_test_itself_is_blamed(project):
    project.snapshot({"tax.py": TAX, "test_tax.py": TEST})
    project.edit({"tax.py": TAX + "# Later.\n"})
    fault = project.edit({"test_tax.py": TEST.replace("120", "130")})

    assert run(project, python("test_tax.py"))["culprit"] == fault


def culprits(result):
    return [each["id"] for each in result["culprits"]]


def suite(*names, stops=False):
    """A suite with one test for each file, which has to be good."""
    failing = f"echo FAILED test_all.py::test_$f; s=1{'; break' * stops}"
    return f"s=0; for f in {' '.join(names)}; do grep -q good $f || {{ {failing}; }}; done; exit $s"


@pytest.mark.parametrize(
    "script",
    [f"{CHECK} && grep -q good tax", suite("rate", "tax"), suite("tax", "rate", stops=True)],
    ids=["one test", "a test each", "the later hides the earlier"],
)
@pytest.mark.slow
def test_two_faults_are_both_named_and_both_taken_back(project, script):
    project.snapshot({"rate": "good\n", "tax": "good\n"})
    first = project.edit({"rate": "bad\n", "notes": "stay\n"})
    busy(project, 2)
    second = project.edit({"tax": "bad\n"})
    mended = project.files() | {"rate": "good\n", "tax": "good\n"}

    result = run(project, script)

    assert (result["verdict"], result["culprit"]) == ("found", first)
    assert culprits(result) == [first, second]
    assert result["summary"].startswith(f"{first} and {second} broke it")
    assert result["culprits"][1]["places"] == [{"path": "tax", "line": 1}]
    project.apply(result["plan"])
    assert project.files() == mended


@pytest.mark.slow
def test_three_faults_are_found_past_one_that_was_mended(project):
    project.snapshot(dict.fromkeys("abc", "good\n"))
    faults = []
    for name in "bac":
        busy(project, 4, name)
        faults.append(project.edit({name: "bad\n"}))
        if name == "b":
            project.edit({"c": "worse\n"})
            project.edit({"c": "good, again\n"})

    result = run(project, suite(*"abc"))

    assert culprits(result) == faults
    project.apply(result["plan"])
    assert [project.files()[name] for name in "abc"] == ["good\n", "good\n", "good, again\n"]


@pytest.mark.slow
def test_an_early_fault_is_found_behind_a_long_stretch_that_fails_in_another_way(project):
    project.snapshot({"rate": "good\n", "tax": "good\n"})
    first = project.edit({"rate": "bad\n"})
    busy(project, 30)
    second = project.edit({"tax": "bad\n"})

    assert culprits(run(project, suite("tax", "rate", stops=True))) == [first, second]


def test_of_two_changes_that_only_fail_together_the_later_has_to_go(project):
    project.snapshot({"rate": "good\n", "tax": "good\n"})
    project.edit({"rate": "bad\n"})
    second = project.edit({"tax": "bad\n"})

    assert culprits(run(project, "grep -q good rate tax")) == [second]


@pytest.mark.slow
def test_a_fault_is_cut_out_of_a_change_that_later_work_needs(project):
    project.snapshot({"rate": "good\n", "setup": ""})
    fault = project.edit({"rate": "bad\n", "helper": ""})
    project.edit({"setup": "test -f helper || exit 3"})

    result = run(project, f". ./setup; {CHECK}")

    assert culprits(result) == [fault]
    project.apply(result["plan"])
    assert project.files() == {"rate": "good\n", "helper": "", "setup": "test -f helper || exit 3"}


def test_the_plan_is_the_state_that_passed_where_an_undo_would_take_more(project):
    """To an undo of both changes, the first two lines are one hunk."""
    project.snapshot({"rate": "good a\nold\n-\n-\ngood b\n"})
    first = project.edit({"rate": "bad a\nold\n-\n-\ngood b\n"})
    second = project.edit({"rate": "bad a\nnew\n-\n-\nbad b\n"})
    today = project.files()

    result = run(project, "grep -q 'good a' rate && grep -q 'good b' rate")

    assert culprits(result) == [first, second]
    project.apply(result["plan"])
    assert project.files() == {"rate": "good a\nnew\n-\n-\ngood b\n"}
    project.redo()
    assert project.files() == today
    project.undo(second)
    assert project.files() == {"rate": "bad a\nold\n-\n-\ngood b\n"}


@pytest.mark.slow
def test_a_new_test_is_not_blamed_for_the_two_faults_that_it_shows(project):
    fee = "def fee():\n    return 2\n"
    project.snapshot({"tax.py": TAX, "fee.py": fee, "test_tax.py": "import fee, tax\n"})
    first = project.edit({"tax.py": TAX.replace("5", "4")})
    second = project.edit({"fee.py": fee.replace("2", "3")})
    project.edit({"test_tax.py": "import fee, tax\nassert tax.with_tax(100) + fee.fee() == 122\n"})

    assert culprits(run(project, python("test_tax.py"))) == [first, second]


@pytest.mark.slow
def test_two_faults_that_were_stashed_together_are_their_authors(project):
    project.snapshot({"rate": "good\n", "tax": "good\n"})
    faults = [project.edit({name: "bad\n"}) for name in ("rate", "tax")]
    with project.call("git stash"):
        project.write({"rate": "good\n", "tax": "good\n"})
    busy(project, 12)
    with project.call("git stash pop"):
        project.write({"rate": "bad\n", "tax": "bad\n"})

    assert culprits(run(project, suite("rate", "tax"))) == faults


def test_unsaved_dependencies_are_there_and_nothing_reaches_the_workspace(project, tmp_path):
    project.write({".gitignore": "node_modules/\n", "node_modules/dep/check": CHECK, ".env": "k"})
    (project.root / "node_modules" / "self").symlink_to(project.root)
    (project.root / "here").symlink_to(project.root)
    project.snapshot({"rate": "good\n"})
    fault = project.edit({"rate": "bad\n"})
    busy(project, 3)
    untouched = picture(project.root)
    script = (
        f"pwd >{tmp_path}/where; test -f .env -a ! -e litter || exit 9; "
        f"(cd node_modules/self && sh node_modules/dep/check); status=$?; "
        f"for f in litter rate .env node_modules/dep/x here/y {project.root}/z; "
        "do echo good >>$f; done; exit $status"
    )

    assert run(project, script)["culprit"] == fault
    assert picture(project.root) == untouched
    assert not os.path.exists((tmp_path / "where").read_text().strip())


def test_packages_that_were_installed_with_no_other_change_are_in_the_copy(project):
    project.snapshot({".gitignore": "node_modules/\n", "web/rate": "good\n"})
    with project.call("npm ci"):
        project.write({"web/node_modules/check": "grep -q good web/rate"})
    fault = project.edit({"web/rate": "bad\n"})

    assert run(project, "sh web/node_modules/check")["culprit"] == fault


def test_a_deleted_ignored_file_can_be_the_culprit_and_is_not_shown(project):
    project.snapshot({".gitignore": "data/\n", "data/rate": "good private\n"})
    with project.call("rm -r data") as fault:
        project.write({"data": None})

    result = run(project, "grep -q good data/rate")

    assert (result["culprit"], result["diff"]) == (fault.id, "")
    project.apply(result["plan"])
    assert project.files()["data/rate"] == "good private\n"


@pytest.mark.parametrize("fault", ["// 4", "// 0"], ids=["assertion", "crash"])
@pytest.mark.parametrize("test_is_new", [False, True])
def test_an_editable_install_outside_the_project_is_noticed(project, tmp_path, fault, test_is_new):
    (tmp_path / "editable.pth").write_text(f"{project.root}/src\n")
    start = "import site, sys\nsite.addsitedir(sys.argv[1])\n"
    project.snapshot({"src/tax.py": TAX, "test_tax.py": start + TEST * (not test_is_new)})
    project.edit({"src/tax.py": TAX.replace("// 5", fault)})
    project.edit({"test_tax.py": start + TEST, **({} if test_is_new else {"notes": ""})})

    result = run(project, python("test_tax.py", str(tmp_path)))

    assert (result["verdict"], result["culprit"]) == ("not-testing-the-copy", None)


def test_an_editable_install_in_the_project_leads_to_the_copy(project):
    root = project.root
    start = "import site, sys\nsite.addsitedir(sys.argv[1])\n"
    project.snapshot(
        {
            ".gitignore": ".venv\n",
            ".venv/pyvenv.cfg": "",
            ".venv/bin/check": f"'{sys.executable}' -S test_tax.py '{root}/.venv/lib'\n",
            ".venv/lib/__editable__.shop.pth": f"{root}/src\n",
            "src/tax.py": TAX,
            "test_tax.py": start + TEST,
        }
    )
    fault = project.edit({"src/tax.py": TAX.replace("// 5", "// 4")})

    result = run(project, ["sh", ".venv/bin/check"])

    assert (result["verdict"], result["culprit"]) == ("found", fault)
    assert (root / ".venv/lib/__editable__.shop.pth").read_text() == f"{root}/src\n"


@pytest.mark.parametrize("rhythm", ["10", "110", "1100", "100", "1000000", "1101001", "10110"])
def test_a_flaky_command_names_no_culprit(project, tmp_path, rhythm):
    project.snapshot({"rate": "good\n"})
    busy(project, 8)
    (tmp_path / "statuses").write_text("\n".join(rhythm * 50))
    script = f"echo >>{tmp_path}/n; exit $(sed -n $(wc -l <{tmp_path}/n)p {tmp_path}/statuses)"

    result = run(project, script)

    assert (result["verdict"], result["culprit"]) == ("flaky", None)


def test_a_test_that_calls_on_chance_is_repeated_before_it_is_believed(project, tmp_path):
    """Its first four outcomes are just those that a real fault would give."""
    (tmp_path / "luck").write_text("1100" + "01" * 20)
    check = (
        "import sys\nfrom tax import with_tax\n\n"
        "def random():\n    luck = open(sys.argv[1]).read()\n"
        "    with open(sys.argv[1], 'w') as rest:\n        rest.write(luck[1:])\n"
        "    return int(luck[0])\n\nassert with_tax(random()) == 0\n"
    )
    project.snapshot({"tax.py": TAX, "check.py": check})
    project.edit({"tax.py": TAX.replace("5", "4")})
    busy(project, 2)

    result = run(project, python("check.py", str(tmp_path / "luck")))

    assert (result["verdict"], result["culprit"]) == ("flaky", None)


def test_the_copy_of_a_killed_run_is_removed_and_one_in_use_is_not(tmp_path):
    (killed := tmp_path / "tm-bisect-killed" / "copy").mkdir(parents=True)

    with scratch_folder(tmp_path) as in_use, scratch_folder(tmp_path):
        assert in_use.exists() and not killed.exists()

    assert os.listdir(tmp_path) == []


def test_a_hang_is_a_failure_like_any_other(project):
    project.snapshot({"job": "true\n"})
    fault = project.edit({"job": "sleep 600\n"})
    root, statuses = project.root, []

    def runner_in(copy):
        needs.require("sh")
        command = Command(["sh", "job"], root, root, copy)
        # Only the run that hangs is held to the clock, so a busy machine changes nothing.
        return lambda _: command(0.05 if "sleep" in (copy / "job").read_text() else 60)

    result = bisect(
        project.ctx, runner_in, seconds=1, tell=lambda t: statuses.append(t["exit_status"])
    )

    assert (result["culprit"], statuses[0]) == (fault, None)


@pytest.mark.parametrize(("script", "verdict"), [("true", "passes"), ("false", "never-passed")])
def test_with_nothing_to_find_it_says_so(project, script, verdict):
    project.snapshot({"rate": "good\n"})
    assert run(project, script)["verdict"] == verdict
    busy(project, 3)

    result = run(project, script)

    assert (result["verdict"], result["culprit"], result["plan"]) == (verdict, None, None)


def test_a_fault_that_was_formatted_and_moved_to_another_file_goes_from_there(project):
    tax = "def tax(net):\n    share = lookup('good', 2)\n    return round(net * share)\n"
    other = "def total(items):\n    return sum(items)\n"
    project.snapshot({"cart.py": f"{tax}\n\n{other}"})
    fault = project.edit({"cart.py": f"{tax.replace('good', 'bad')}\n\n{other}"})
    tax = tax.replace("'", '"')
    project.edit({"cart.py": f"{tax.replace('good', 'bad')}\n\n{other}"})
    project.edit({"cart.py": other, "tax.py": tax.replace("good", "bad")})

    result = run(project, "cat *.py | grep -q good")

    assert (result["culprit"], result["places"]) == (fault, [{"path": "tax.py", "line": 2}])
    project.apply(result["plan"])
    assert project.files() == {"cart.py": other, "tax.py": tax}


def test_a_lost_executable_bit_comes_back_alone(project):
    project.write({"check": "exit 0\n", "other": "a\n"})
    (project.root / "check").chmod(0o755)
    project.snapshot()
    with project.call("tidy up"):
        (project.root / "check").chmod(0o644)
        project.write({"other": "b\n"})

    project.apply(run(project, "test -x check")["plan"])

    assert (project.root / "check").stat().st_mode & 0o777 == 0o755
    assert project.files()["other"] == "b\n"


def test_where_no_plan_can_be_staged_the_diff_is_given_without_private_files(project, monkeypatch):
    project.snapshot({".gitignore": "local\n", "local": "heron\n", "rate": "good\n", "other": "a"})
    fault = project.edit({"rate": "bad\n", "local": None, "other": "b"})

    def refuse(*_):
        raise CannotWrite("The store is read-only.", hint="Run it outside.")

    monkeypatch.setattr(recovering.plans, "get", refuse)
    result = run(project, "grep -q good rate && test -f local")

    assert "-bad\n+good\n" in result["diff"] and "heron" not in result["diff"]
    assert result["undo_command"] == f"tm undo {fault} -- local rate"
