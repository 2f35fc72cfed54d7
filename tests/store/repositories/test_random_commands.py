import os

import pytest

from tests.sampling import slow
from tests.store.repositories.referee import retraces
from tests.store.repositories.shop import Shop

FIRST, END = map(int, os.environ.get("TM_GIT_SEEDS", "1:20").split(":"))


@pytest.mark.parametrize("seed", [0, *map(slow, range(FIRST, END))])
def test_undoing_newest_first_retraces_what_git_did(project, monkeypatch, seed):
    options = "--object-format=sha256" if seed % 5 == 4 else ""

    retraces(Shop(project, monkeypatch, options), seed, 20 if seed else 6, options)
