import os

import pytest

from tests.sampling import slow
from tests.store.repositories.referee import retraces
from tests.store.repositories.shop import Shop

BURIED_KEY = """echo secret-key > old.pem; git add .; git commit -qm key; git rm -q old.pem
    for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git gc -q"""
FIRST, END = map(int, os.environ.get("TM_GIT_SEEDS", "1:20").split(":"))


@pytest.mark.parametrize("seed", [0, *map(slow, range(FIRST, END))])
def test_undoing_newest_first_retraces_what_git_did(project, monkeypatch, seed):
    options = "--object-format=sha256" if seed % 5 == 4 else ""
    shop = Shop(project, monkeypatch, options)
    if seed % 3 == 2:  # Its packs are then kept as stand-ins.
        shop.by_hand(BURIED_KEY)

    retraces(shop, seed, 20 if seed else 6, options)
