import json
import re
import shlex

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.timeline import Effect
from tests.store.finding.broken_projects import OUTPUTS, PROJECTS


def output_of(name):
    return (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8")


def as_on_windows(output):
    def backslashed(path):
        return re.sub(r"^/app", "C:/Users/dev/My Projects/shop", path[0]).replace("/", "\\")

    source = r"(?<![\w./-])(?!example)[\w./-]+\.(?:py|[jt]s|go|rs|c|h)\b"
    return re.sub(source, backslashed, output).replace("\n", "\r\n")


def break_among_others(project, broken):
    """The fault, then later work: a comment beside it, and a change to code that is not used."""
    project.snapshot(broken.files)
    fault = project.edit(broken.fault)
    comment = "# Later.\n" if broken.path.endswith(".py") else "// Later.\n"
    project.edit({broken.path: broken.fault[broken.path] + comment})
    (other,) = [path for path in broken.files if "names." in path.lower()]
    project.edit({other: broken.files[other].replace("[0]", "[1]")})
    mended = project.files() | {broken.path: broken.files[broken.path] + comment}
    return fault, mended


@pytest.mark.parametrize("name", PROJECTS)
def test_real_output_leads_to_the_edit_and_to_a_plan_that_keeps_later_work(project, name):
    broken = PROJECTS[name]
    fault, mended = break_among_others(project, broken)
    logged = re.sub(r"(?m)^", "2031-01-02T03:04:05.678Z ", output_of(name))

    for output in (as_on_windows(output_of(name)), logged, output_of(name)):
        result = recover(project.ctx, output)

        assert (result["suspects"][0]["id"], result["suspects"][0]["path"]) == (fault, broken.path)
        assert result["confidence"] == "high"
        assert result["suggested_verify_command"] == broken.verify
    assert result["plan"]["status"] == "staged"
    project.apply(result["plan"])
    assert project.files() == mended


SHOP = PROJECTS["pytest"]
TAX, TEST = SHOP.files["shop/tax.py"], SHOP.files["tests/test_cart.py"]
FAILURE = output_of("pytest-short")


def ranked(project, output=FAILURE, **options):
    return [each["id"] for each in recover(project.ctx, output, **options)["suspects"]]


def run_tests(project, command="pytest -q", *, output="1 passed in 0.01s", status=0):
    with project.call(command, effect=Effect.CHECK, exit_status=status, output=output):
        pass


def test_the_reasons_give_the_way_from_the_test_to_the_edit(project):
    break_among_others(project, SHOP)

    result = recover(project.ctx, FAILURE)

    assert (result["error"], result["failed_tests"]) == (
        "AssertionError: 125 != 120",
        ["TestCart.test_total"],
    )
    assert result["suspects"][0]["line"] == 2
    assert "test_total → total → with_tax" in result["suspects"][0]["reasons"][0]
    assert "-    return price + price // 4\n+    return price + price // 5\n" in result["diff"]
    assert result["suggested_bisect_command"] is None


@pytest.mark.parametrize("status", [1, None, 0], ids=["told", "not told", "hidden by a pipe"])
def test_with_no_input_it_takes_the_last_failure_and_when_that_command_passed(project, status):
    command = "uv run pytest -q 2>&1 | tail -20"
    project.snapshot(SHOP.files)
    project.edit({"shop/tax.py": TAX.replace("price +", "abs(price) +")})
    run_tests(project, command, status=status and 0)
    fault = project.edit({"shop/cart.py": SHOP.files["shop/cart.py"].replace("))", ")) + 5")})
    run_tests(project, command, output=FAILURE, status=status)
    project.edit(
        {"shop/cart.py": project.files()["shop/cart.py"].replace("sum(", "sum(list(") + ")"}
    )
    run_tests(project, "grep -r nothing .", output="", status=1)

    result = recover(project.ctx)

    first, *others = result["suspects"]
    assert (first["id"], first["reasons"][-1]) == (
        fault,
        "it came after the same command last passed",
    )
    assert sorted(each["reasons"][-1] for each in others) == [
        "but the command was failing before it",
        "but the same command passed after it",
    ]
    assert result["suggested_verify_command"] == "uv run pytest -q"


PRICING = """\
def rounded(amount):
    return amount // 1


def lookup(country):
    if country == "":
        return 0
    return 5


def fee(weight):
    if weight > 100:
        log("this parcel is heavy")
    return rounded(weight + lookup("de"))
"""
PRICING_TESTS = """\
from pricing import fee, rounded


def test_one():
    assert rounded(1) == 1


def test_two():
    assert fee(2) == 7
"""


@pytest.mark.parametrize(
    ("fault", "decoy"),
    [
        (('== ""', '!= ""'), ("> 100", ">= 100")),
        (("return 5", "return 6"), ("is heavy", "is large")),
        (
            ("    return 5", "    if country:\n        return\n    return 5"),
            ("+ lookup", "* lookup"),
        ),
        (("return 5", "return 6"), ("// 1", "// 1.0")),
    ],
    ids=["a moved boundary", "new wording", "a new exit", "code that a passing test uses"],
)
def test_of_two_edits_that_the_test_reaches_the_more_upsetting_is_first(project, fault, decoy):
    project.snapshot({"pricing.py": PRICING, "test_pricing.py": PRICING_TESTS})
    guilty = project.edit({"pricing.py": PRICING.replace(*fault)})
    innocent = project.edit({"pricing.py": PRICING.replace(*fault).replace(*decoy)})
    output = "FAILED test_pricing.py::test_two - assert 2 == 7\n1 failed, 1 passed in 0.21s\n"

    assert ranked(project, output) == [guilty, innocent]


def test_a_failure_that_has_passed_since_is_not_taken(project):
    project.snapshot(SHOP.files)
    run_tests(project, output=FAILURE, status=1)
    run_tests(project)

    with pytest.raises(BadInput, match="No failed command"):
        recover(project.ctx)


@pytest.mark.parametrize("rest", [" | tail -1", " >/dev/null; echo done", " || true"])
def test_a_run_that_hides_both_its_status_and_its_summary_is_no_pass(project, rest):
    project.snapshot(SHOP.files)
    fault = project.edit(SHOP.fault)
    run_tests(project, f"pytest{rest}", output="done\n")
    run_tests(project, f"pytest{rest}", output=FAILURE)
    run_tests(project, f"pytest{rest}", output="done\n")

    first = recover(project.ctx)["suspects"][0]

    assert first["id"] == fault
    assert not [reason for reason in first["reasons"] if "passed" in reason]


@pytest.mark.parametrize(
    ("rest", "verify"),
    [
        (' 2>&1 | grep -A14 "^FAILED|Error" | head -40', "uv run pytest"),
        (" | grep -v 'a | b'", "uv run pytest"),
        ("; echo done", "python -m pytest"),
        (" || true", "python -m pytest"),
    ],
)
def test_the_command_to_verify_with_fails_when_the_tests_do(project, rest, verify):
    project.snapshot(SHOP.files)
    project.edit(SHOP.fault)
    run_tests(project, f"uv run pytest{rest}", output=FAILURE, status=0)

    assert recover(project.ctx)["suggested_verify_command"].partition(" tests/")[0] == verify


def test_the_output_of_a_run_that_passed_is_refused(project):
    project.snapshot(SHOP.files)
    project.edit(SHOP.fault)

    with pytest.raises(BadInput, match="a run that passed"):
        recover(project.ctx, "....\n4 passed in 0.02s\n")


def test_a_linters_complaint_after_tests_that_passed_is_a_failure(project):
    project.snapshot({"a.py": "x = 1\n"})
    fault = project.edit({"a.py": "x = 1\nimport os\n"})

    result = recover(project.ctx, "5 passed in 0.1s\na.py:2:1: F401 os imported but unused\n")

    assert result["suspects"][0]["id"] == fault


def test_an_old_failure_of_the_same_test_with_another_error_clears_no_later_edit(project):
    project.snapshot(SHOP.files)
    run_tests(project, "pytest", output=FAILURE.replace("125", "0"), status=1)
    fault = project.edit(SHOP.fault)
    run_tests(project, "pytest", output=FAILURE, status=1)

    result = recover(project.ctx)

    assert (result["suspects"][0]["id"], result["confidence"]) == (fault, "high")


def test_a_stash_that_was_popped_is_not_blamed_for_what_it_brought_back(project):
    project.snapshot(SHOP.files)
    fault = project.edit(SHOP.fault)
    project.edit({SHOP.path: SHOP.fault[SHOP.path] + "# Later.\n"})
    work = project.files()
    with project.call("git stash"):
        project.write(SHOP.files)
    run_tests(project, "pytest")
    with project.call("git stash pop"):
        project.write(work)
    run_tests(project, "pytest", output=FAILURE, status=1)

    result = recover(project.ctx)

    assert result["suspects"][0]["id"] == fault
    project.apply(result["plan"])
    assert project.files()[SHOP.path] == TAX + "# Later.\n"


def test_a_recorded_command_that_also_writes_is_not_suggested(project):
    break_among_others(project, SHOP)
    with project.call("rm -rf out && pytest", exit_status=1, output=FAILURE):
        pass

    assert recover(project.ctx)["suggested_verify_command"] == SHOP.verify


def test_weak_evidence_says_so_and_suggests_bisect(project):
    project.snapshot(SHOP.files)
    assert recover(project.ctx, FAILURE)["confidence"] == "none"
    guess = project.edit({"shop/names.py": "def initials(name):\n    return name[1]\n"})

    result = recover(project.ctx, FAILURE)

    assert result["confidence"] == "low"
    assert result["suggested_bisect_command"] == f"tm bisect -- {SHOP.verify}"
    assert (result["plan"], result["diff"], plans.staged(project.ctx)["plans"]) == (None, "", [])
    assert result["suggested_undo_command"] == f"tm undo {guess}"
    assert recover(project.ctx, "initials has failed")["confidence"] == "low"


def test_a_change_that_was_taken_back_is_no_suspect(project):
    project.snapshot(SHOP.files)
    undone = project.edit({"shop/tax.py": TAX.replace("5", "3")})
    project.undo(undone)
    mended_by_hand = project.edit({"shop/cart.py": "total = None\n"})
    project.edit({"shop/cart.py": SHOP.files["shop/cart.py"]})

    assert not {undone, mended_by_hand} & set(ranked(project))


def test_the_plan_takes_the_guilty_file_and_those_that_must_go_with_it(project):
    project.snapshot(SHOP.files | {"README.md": "old\n"})
    renamed = {
        p: SHOP.files[p].replace("with_tax", "taxed") for p in ("shop/tax.py", "shop/cart.py")
    }
    renamed["shop/tax.py"] = renamed["shop/tax.py"].replace("5", "4")
    project.edit(renamed | {"README.md": "new\n"})

    project.apply(recover(project.ctx, FAILURE)["plan"])

    assert project.files() == SHOP.files | {"README.md": "new\n"}


def test_a_fault_is_followed_into_a_file_that_was_moved_since(project):
    project.snapshot(SHOP.files)
    fault = project.edit(SHOP.fault)
    cart = SHOP.files["shop/cart.py"].replace("shop.tax", "shop.vat")
    project.edit(
        {"shop/tax.py": None, "shop/vat.py": SHOP.fault["shop/tax.py"], "shop/cart.py": cart}
    )

    result = recover(project.ctx, FAILURE)

    assert (result["suspects"][0]["id"], result["suspects"][0]["path"]) == (fault, "shop/vat.py")
    project.apply(result["plan"])
    assert project.files()["shop/vat.py"] == TAX


@pytest.mark.parametrize(
    ("gone", "error"),
    [
        ("shop/tax.py", "ModuleNotFoundError: No module named 'shop.tax'"),
        (
            "data/rates.db",
            "FileNotFoundError: [Errno 2] No such file or directory: 'data/rates.db'",
        ),
    ],
)
def test_a_deleted_file_that_the_error_names_comes_back(project, gone, error):
    project.snapshot(SHOP.files | {".gitignore": "data/\n", "data/rates.db": "private\n"})
    with project.call(f"rm {gone}") as fault:
        project.write({gone: None})
    project.edit({"shop/cart.py": SHOP.files["shop/cart.py"] + "x = 1\n"})

    result = recover(project.ctx, FAILURE.replace("AssertionError: 125 != 120", error))

    assert result["suspects"][0]["id"] == fault.id
    assert [step["path"] for step in result["plan"]["writes"]] == [gone]
    assert "private" not in json.dumps(result)


def test_a_deleted_package_comes_back_whole(project):
    package = {"shop/extras/__init__.py": "", "shop/extras/gift.py": "WRAP = 1\n"}
    project.snapshot(SHOP.files | package)
    with project.call("rm -r shop/extras"):
        project.write({"shop/extras": None})
    error = "ModuleNotFoundError: No module named 'shop.extras.gift'"

    result = recover(project.ctx, FAILURE.replace("AssertionError: 125 != 120", error))

    assert {step["path"] for step in result["plan"]["writes"]} == {"shop/extras", *package}


def test_a_moved_package_goes_back_whole(project):
    project.snapshot(SHOP.files | {"shop/py.typed": "", "shop/extras/gift.py": "WRAP = 1\n"})
    before = project.files()
    with project.call("mv shop store"):
        (project.root / "shop").rename(project.root / "store")
    error = "ModuleNotFoundError: No module named 'shop.cart'"

    result = recover(project.ctx, FAILURE.replace("AssertionError: 125 != 120", error))

    project.apply(result["plan"])
    assert project.files() == before and not (project.root / "store").exists()


def test_a_data_file_that_the_code_reads_is_suspected(project):
    tax = 'import json\n\n\ndef with_tax(price):\n    return json.load(open("rates.json"))[price]\n'
    project.snapshot(
        SHOP.files | {"shop/tax.py": tax, "rates.json": "[1]\n", "other.json": "[1]\n"}
    )
    fault = project.edit({"rates.json": "[2]\n"})
    project.edit({"other.json": "[2]\n", "README.md": "total\n"})

    assert ranked(project)[0] == fault


LOADER = """\
import glob


def with_tax(price):
    print("See README.md for the rates.")
    if not glob.glob("*/rates/*.bin"):
        raise OSError("No tables found")
"""
NO_TABLES = """\
Traceback (most recent call last):
  File "shop/cart.py", line 5, in total
  File "shop/tax.py", line 7, in with_tax
OSError: No tables found
"""


def test_data_files_that_only_their_folder_leads_to_all_come_back(project):
    tables = {f"{app}/rates/{n}.bin": b"\0%d" % n for app in ("shop", "post") for n in range(30)}
    kept = {"shop/rates/source.txt": "", "post/rates/source.txt": "", "README.md": "Shop\n"}
    project.snapshot(SHOP.files | {"shop/tax.py": LOADER, "logo.png": b"\0"} | tables | kept)
    with project.call("tidy up") as fault:
        project.write(dict.fromkeys([*tables, "logo.png"]))
    project.edit({"README.md": "The shop\n"})
    project.edit({"shop/tax.py": f"{LOADER}\n\nUNIT = 100\n"})

    result = recover(project.ctx, NO_TABLES)

    assert result["suspects"][0]["id"] == fault.id
    assert result["suspects"][0]["reasons"][0].endswith("the failing code looks in rates")
    assert sorted(each["path"] for each in result["plan"]["writes"]) == sorted(tables)


@pytest.mark.parametrize("name", ["pytest", "python", "node", "jest", "go", "cargo", "gcc", "tsc"])
def test_the_calls_that_first_wrote_the_code_and_its_test_are_not_blamed(project, name):
    broken = PROJECTS[name]
    project.snapshot({"README.md": ""})
    for path, text in broken.files.items():
        project.edit({path: text})
    fault = project.edit(broken.fault)

    assert ranked(project, output_of(name))[0] == fault


def test_what_the_test_run_itself_wrote_is_not_suspected(project):
    written = ("failure.txt", ".pytest_cache/v/cache/lastfailed", "shop/__pycache__/tax.pyc")
    project.snapshot(SHOP.files | dict.fromkeys(written, ""))
    fault = project.edit(SHOP.fault)
    project.snapshot(dict.fromkeys(written, FAILURE))

    result = recover(project.ctx, FAILURE)

    assert (result["suspects"][0]["id"], result["confidence"]) == (fault, "high")


def test_half_a_character_in_the_output_is_passed_over(project):
    fault, _ = break_among_others(project, PROJECTS["go"])

    assert ranked(project, output_of("go").replace("example", "\ud800"))[0] == fault


def test_a_session_narrows_the_suspects(project):
    project.snapshot(SHOP.files)
    project.edit(SHOP.fault, session="theirs")
    mine = project.edit({"shop/names.py": ""}, session="mine")

    assert ranked(project, session="mine") == [mine]


def test_only_the_newest_guess_waits_for_approval(project):
    project.snapshot(SHOP.files)
    project.edit({"shop/cart.py": SHOP.files["shop/cart.py"].replace("sum", "max")})
    assert recover(project.ctx, FAILURE)["plan"]
    project.edit(SHOP.fault)

    newest = recover(project.ctx, FAILURE)["plan"]["id"]

    assert [plan["id"] for plan in plans.staged(project.ctx)["plans"]] == [newest]


@pytest.mark.parametrize("name", PROJECTS)
def test_nothing_in_the_output_becomes_shell_syntax(project, name):
    """Every name in the output is made hostile, and files of those names really exist."""
    hostile = "-$(touch pwned);`x`'y'&"

    def renamed(text):
        return re.sub(r"(?i)(cart|main|total|adds|TaxTest)", rf"{hostile}\1", text)

    project.snapshot({renamed(path): text for path, text in PROJECTS[name].files.items()})
    result = recover(project.ctx, renamed(output_of(name)))

    command = result["suggested_verify_command"] or ""
    assert shlex.join(shlex.split(command)) == command
    assert not any(word.startswith("-$") for word in shlex.split(command))
    bisect = result["suggested_bisect_command"]
    assert shlex.split(bisect)[3:] in (shlex.split(command), ["sh", "-c", command], ["COMMAND"])


def test_a_fault_is_followed_to_where_its_function_was_moved(project):
    rate = "def rate(country):\n    known = {'de': 19}\n    return known[country]\n\n\n"
    rest = "".join(f"def other_{n}():\n    return {n}\n\n\n" for n in range(4))
    broken = rate.replace("[country]", "[country.upper()]")
    project.snapshot({"tax.py": rate + rest})
    fault = project.edit({"tax.py": broken + rest})
    project.edit({"tax.py": rest + broken})
    output = """Traceback (most recent call last):
  File "tax.py", line 19, in rate
KeyError: 'DE'
"""

    result = recover(project.ctx, output)

    assert [(one["id"], one["line"]) for one in result["suspects"][:1]] == [(fault, 19)]
    project.apply(result["plan"])
    assert project.files() == {"tax.py": rest + rate}
