"""A formatter or a rename touches every line that the output names, and is not the fault."""

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.store.finding.code import files

STEPS = "".join(f"    note('step {n}',{n})\n    count += 1\n" for n in range(70))
FILES = {
    "shop/rates.py": "def rate():\n    return 5\n",
    "shop/tax.py": (
        "from shop.rates import rate\nfrom shop.log import note\n\n"
        f"def with_tax(price,extra = 'none'):\n    count = 0\n{STEPS}"
        "    return (price+price//rate())\n"
    ),
    "test_tax.py": (
        "from shop.tax import with_tax\n\ndef test_tax():\n    assert with_tax(100) == 120\n"
    ),
}
FAULT = {"shop/rates.py": "def rate():\n    return 0\n"}
FORMATTED = (
    "from shop.log import note\nfrom shop.rates import rate\n\n\n"
    'def with_tax(\n    price,\n    extra="none",\n):\n    count = 0\n'
    + STEPS.replace("',", '", ').replace("'", '"')
    + "    return price + price // rate()\n"
)


def failure(project, name="with_tax", error="ZeroDivisionError: division by zero"):
    lines = project.files()["shop/tax.py"].splitlines()
    return (
        'Traceback (most recent call last):\n  File "test_tax.py", line 4, in test_tax\n'
        f'    assert {name}(100) == 120\n  File "shop/tax.py", line {len(lines)}, in {name}\n'
        f"{lines[-1]}\n{error}\n"
    )


def renamed(project, old, new, *paths):
    texts = project.files()
    return project.edit({path: texts[path].replace(old, new) for path in paths})


def test_a_formatter_run_ranks_below_the_fault(project):
    project.snapshot(FILES)
    fault = project.edit(FAULT)
    project.edit({"shop/tax.py": FORMATTED})

    result = recover(project.ctx, failure(project))

    assert (result["suspects"][0]["id"], result["confidence"]) == (fault, "high")


@pytest.mark.parametrize("in_one_call", [True, False])
def test_a_rename_across_files_ranks_below_the_fault(project, in_one_call):
    project.snapshot(FILES)
    fault = project.edit(FAULT)
    paths = ["shop/tax.py", "test_tax.py"]
    for some in [paths] if in_one_call else zip(paths):
        renamed(project, "with_tax", "gross", *some)
    renamed(project, "price", "net", "shop/tax.py")

    result = recover(project.ctx, failure(project, "gross"))

    assert (result["suspects"][0]["id"], result["confidence"]) == (fault, "high")


def test_a_rename_that_missed_a_use_is_the_fault(project):
    project.snapshot(FILES)
    fault = renamed(project, "def rate", "def divisor", "shop/rates.py")
    project.edit({"shop/tax.py": FORMATTED})

    output = failure(project, error="ImportError: cannot import name 'rate' from 'shop.rates'")

    assert recover(project.ctx, output)["suspects"][0]["id"] == fault


def test_a_call_of_another_function_is_no_rename(project):
    project.snapshot(FILES | {"shop/rates.py": "def rate():\n    return abs(5)\n"})
    project.edit({"shop/log.py": "def zero(n):\n    return 0\n"})
    fault = renamed(project, "abs", "zero", "shop/rates.py")

    first = recover(project.ctx, failure(project))["suspects"][0]

    assert first["id"] == fault
    assert not any("layout or names" in reason for reason in first["reasons"])


def test_code_past_what_is_kept_parsed_is_still_ranked(project, monkeypatch):
    monkeypatch.setattr(files, "_MOST_PARSED", 0)
    project.snapshot(FILES)
    fault = project.edit(FAULT)
    project.edit({"shop/log.py": "def unrelated():\n    return 1\n"})

    assert recover(project.ctx, failure(project))["suspects"][0]["id"] == fault
