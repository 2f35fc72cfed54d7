"""A cause outside the saved files, told apart from a command that does not test the copy."""

import shlex

import pytest

from tests.store.finding.test_bisect import TAX, python, run

pytestmark = pytest.mark.slow


def passed(project):
    with project.call(shlex.join(python("test_tax.py"))):
        pass


def bisected(project):
    return run(project, python("test_tax.py"))


def test_an_edit_to_a_file_that_nothing_reads_casts_no_doubt_on_the_copy(project):
    project.snapshot({"test_tax.py": "import os\n\nassert 'TAX_OFFICE' in os.environ\n"})
    project.edit({"README.md": "# Shop\n"})

    assert bisected(project)["verdict"] == "never-passed"


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_package_that_fails_before_any_source_is_read_is_named(project, in_a_file):
    test = "import rates\nimport tax\n\ntax.with_tax(rates.VAT)\n"
    project.snapshot({"tax.py": TAX, "test_tax.py": test, "requirements.txt": "rates==1.0\n"})
    passed(project)
    project.edit({"tax.py": f"{TAX}REDUCED = 5\n"})
    with project.call("pip install rates==2.0"):
        project.write({"requirements.txt": "rates==2.0\n"} if in_a_file else {})

    result = bisected(project)

    assert result["verdict"] == "not-in-the-files"
    assert [each["package"] for each in result["installs"]] == ["rates"]


def test_data_that_is_read_by_its_path_in_the_workspace_is_noticed(project):
    test = f"assert open({(project.root / 'rate.txt').as_posix()!r}).read() == 'good'\n"
    project.snapshot({"rate.txt": "good", "test_tax.py": test})
    project.edit({"rate.txt": "bad"})

    assert bisected(project)["verdict"] == "not-testing-the-copy"
