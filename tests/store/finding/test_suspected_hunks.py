"""Recover's plan takes the hunks that explain the failure, with those that they need."""

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from tests.store.finding.test_recover import FAILURE, SHOP

BEFORE = """\
import os

UNIT = 1


def part(price, share):
    return price // share


def label(name):
    return name


def with_tax(price):
    return price + part(price, 5)


def tip(price):
    return part(price, 10)
"""
UNRELATED = ("return name", "return name.title()")
FLOOR = ("import os", "import math\nimport os"), ("part(price, 5)", "math.floor(price / 4)")


def edited(*replacements):
    text = BEFORE
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    "guilty",
    [
        [("price, 5", "price, 4")],
        FLOOR,
        [
            ("part(price, share)", "part(share, price)"),
            ("part(price, 5)", "part(4, price)"),
            ("part(price, 10)", "part(10, price)"),
        ],
        [("part(", "share_of("), ("price, 5", "price, 4")],
        [("price, 5", "price, 4"), ("// share", "// share * UNIT")],
    ],
    ids=["alone", "an import", "parameters in another order", "a new name", "two that are likely"],
)
def test_unrelated_work_in_the_same_edit_stays(project, guilty):
    project.snapshot(SHOP.files | {"shop/tax.py": BEFORE})
    project.edit({"shop/tax.py": edited(*guilty, UNRELATED), "README.md": "with_tax\n"})

    project.apply(recover(project.ctx, FAILURE)["plan"])

    assert project.files() == SHOP.files | {
        "shop/tax.py": edited(UNRELATED),
        "README.md": "with_tax\n",
    }


def test_an_import_that_later_work_uses_stays(project):
    later = ("return name", "return math.inf")
    project.snapshot(SHOP.files | {"shop/tax.py": BEFORE})
    project.edit({"shop/tax.py": edited(*FLOOR)})
    project.edit({"shop/tax.py": edited(*FLOOR, later)})

    project.apply(recover(project.ctx, FAILURE)["plan"])

    assert project.files()["shop/tax.py"] == edited(FLOOR[0], later)


def test_an_import_that_the_old_line_needs_comes_back(project):
    before = edited(("part(price, 5)", "part(price, 5) + len(os.sep) - 1"))
    project.snapshot(SHOP.files | {"shop/tax.py": before})
    project.edit(
        {"shop/tax.py": edited(("import os\n\n", ""), ("price, 5", "price, 4"), UNRELATED)}
    )

    project.apply(recover(project.ctx, FAILURE)["plan"])

    assert project.files()["shop/tax.py"] == before.replace(*UNRELATED)
