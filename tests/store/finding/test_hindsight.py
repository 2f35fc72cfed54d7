"""Later edits on a fault's line: harmless ones, mends, and the fault once more."""

import pytest

from agent_time_machine.resources import finding_text
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.server.cli.views.finding import recover_lines
from agent_time_machine.store.model.errors import BadInput
from tests.store.finding.broken_projects import PROJECTS
from tests.store.finding.test_recover import FAILURE, SHOP, TAX, output_of, run_tests

BROKEN = SHOP.fault["shop/tax.py"]
REWRITTEN = TAX.replace("price // 5", "price * 20 // 100")


def broken(project, name="pytest-short"):
    project.snapshot(SHOP.files)
    project.edit({"shop/names.py": "def initials(name):\n    return name[:1]\n"})
    return project.edit(PROJECTS[name].fault)


def assert_mended(project, output=FAILURE):
    result = recover(project.ctx, output)

    assert "looks mended" in result["mended"] and result["mended"] in finding_text.recover(result)
    assert (result["plan"], result["diff"], result["suggested_undo_command"]) == (None, "", None)
    assert ("shop/tax.py", 2) not in [(each["path"], each["line"]) for each in result["suspects"]]
    assert result["suggested_bisect_command"] is None
    shown = "\n".join([finding_text.recover(result), *recover_lines(result)])
    assert "shop/names.py" not in shown
    return result["mended"]


@pytest.mark.parametrize("name", ["pytest-short", "python"])
@pytest.mark.parametrize("new", ["return int(price) +", "return 0 + price +"])
def test_a_persons_harmless_edit_on_the_agents_broken_line_is_not_first(project, name, new):
    fault = broken(project, name)
    old = "return price +"
    project.snapshot({"shop/tax.py": project.files()["shop/tax.py"].replace(old, new)})

    result = recover(project.ctx, output_of(name).replace(old, new))

    assert result["suspects"][0]["id"] == fault
    project.apply(result["plan"])
    assert project.files()["shop/tax.py"] == TAX.replace(old, new)


def test_a_person_who_overwrites_the_agents_words_is_first(project):
    project.snapshot(SHOP.files)
    project.edit({"shop/tax.py": REWRITTEN})
    fault = project.snapshot({"shop/tax.py": REWRITTEN.replace("20", "25")})

    result = recover(project.ctx, FAILURE)

    assert (result["suspects"][0]["id"], result["mended"]) == (fault, None)


def test_an_undo_is_a_mend(project):
    project.undo(broken(project))

    assert_mended(project)


def test_an_approved_plan_is_a_mend_until_the_fault_is_made_again(project):
    broken(project)
    project.apply(recover(project.ctx, FAILURE)["plan"])
    assert_mended(project)
    again = project.edit(SHOP.fault)

    result = recover(project.ctx, FAILURE)

    assert (result["suspects"][0]["id"], result["mended"]) == (again, None)
    project.apply(result["plan"])
    assert project.files()["shop/tax.py"] == TAX


def test_the_old_words_typed_again_are_a_mend_though_the_file_has_moved_on(project):
    broken(project)
    project.edit({"shop/tax.py": f"{BROKEN}# Later.\n"})
    mend = project.snapshot({"shop/tax.py": f"{TAX}# Later.\n"})

    assert mend in assert_mended(project)


@pytest.mark.parametrize("known_by", ["a recorded run", "an earlier recover", "a quoted line"])
def test_new_words_are_a_mend_if_the_output_is_known_to_be_older(project, known_by):
    name = "python" if known_by == "a quoted line" else "pytest-short"
    broken(project, name)
    if known_by == "a recorded run":
        run_tests(project, output=FAILURE, status=1)
    elif known_by == "an earlier recover":
        recover(project.ctx, FAILURE)
    mend = project.snapshot({"shop/tax.py": REWRITTEN})

    assert mend in assert_mended(project, output_of(name))


def assert_in_doubt(project, edit):
    result = recover(project.ctx, FAILURE)

    assert (result["plan"], result["confidence"]) == (None, "low")
    assert any(f"older than {edit}" in warning for warning in result["warnings"])


def test_new_words_with_output_of_unknown_age_are_not_taken_back(project):
    broken(project)

    assert_in_doubt(project, project.snapshot({"shop/tax.py": REWRITTEN}))


def test_a_fault_that_was_made_up_for_on_another_line_is_not_taken_back(project):
    project.snapshot(SHOP.files | {"shop/tax.py": TAX.replace(":\n", ":\n    price = price * 1\n")})
    project.edit({"shop/tax.py": project.files()["shop/tax.py"].replace("5", "4")})
    run_tests(project, output=FAILURE, status=1)
    made_up_for = project.files()["shop/tax.py"].replace("* 1", "* 96 // 100")

    assert_in_doubt(project, project.edit({"shop/tax.py": made_up_for}))


def test_a_mend_beside_the_fault_is_not_taken_back(project):
    fault = broken(project)
    recover(project.ctx, FAILURE)
    early = "    if price == 100:\n        return 120\n    return"
    project.snapshot({"shop/tax.py": BROKEN.replace("    return", early)})

    assert recover(project.ctx, FAILURE)["suspects"][0]["id"] == fault


def test_a_command_that_has_passed_since_is_mended_until_a_later_edit_explains_it(project):
    broken(project)
    run_tests(project, output=FAILURE, status=1)
    run_tests(project)
    assert "has passed since" in recover(project.ctx, FAILURE)["mended"]
    again = project.edit({"shop/tax.py": BROKEN.replace("4", "3")})

    result = recover(project.ctx, FAILURE)

    assert (result["suspects"][0]["id"], result["mended"]) == (again, None)
    assert result["plan"]


def test_an_undo_after_which_the_tests_fail_is_no_mend(project):
    project.snapshot(SHOP.files | SHOP.fault)
    project.undo(project.edit({"shop/tax.py": TAX}))
    run_tests(project, output=FAILURE, status=1)

    result = recover(project.ctx, FAILURE)

    assert result["mended"] is None
    project.apply(result["plan"])
    assert project.files()["shop/tax.py"] == TAX


def test_a_deleted_file_that_came_back_is_a_mend(project):
    project.snapshot(SHOP.files)
    project.undo(project.edit({"shop/tax.py": None}))
    error = "ModuleNotFoundError: No module named 'shop.tax'"

    assert_mended(project, FAILURE.replace("AssertionError: 125 != 120", error))


@pytest.mark.parametrize("text", ["hello world", "it is all broken", "> [a] b\n> [a] c", "\0"])
def test_text_that_is_no_failure_is_refused(project, text):
    broken(project)

    with pytest.raises(BadInput, match="no failure") as refusal:
        recover(project.ctx, text)

    assert refusal.value.hint and plans.staged(project.ctx)["plans"] == []
