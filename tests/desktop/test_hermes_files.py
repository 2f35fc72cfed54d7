"""The rules that Hermes Desktop documents for a plugin, since its own validator cannot be had."""

import re

import pytest

from agent_time_machine import desktop

PANE = desktop.hermes_files()["desktop/plugin.js"].read_text(encoding="utf-8")


def test_all_that_looks_like_an_import_is_one_of_the_sdk():
    names = re.findall(r"""(?:from\s*|import[\s(]+)(?:"([^"']+)"|'([^"']+)')""", PANE)

    assert {"".join(name) for name in names} == {"@hermes/plugin-sdk", "react", "react/jsx-runtime"}


@pytest.mark.parametrize(
    "forbidden",
    [
        r"(?<![\w.$])eval\(",
        r"new Function\(",
        r"\bimport\(",
        r"\.prototype\.\w+\s*=(?!=)",
        r"setPrototypeOf|__proto__\s*=",
        r"createElement\(.script",
        r"data-(slot|tour|sidebar|testid)",
        r"observe\(document\.body",
    ],
)
def test_the_pane_stays_inside_the_sdk_surface(forbidden):
    assert not re.search(forbidden, PANE)


def test_each_file_is_well_under_the_megabyte_that_hermes_allows():
    assert all(file.stat().st_size < 500_000 for file in desktop.hermes_files().values())
