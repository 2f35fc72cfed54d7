import re

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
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
