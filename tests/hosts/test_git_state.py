"""Git's own state in a repository that keeps its refs in reftables."""

import pytest

from tests.hosts.gits import pinned_git
from tests.store.repositories.referee import retraces
from tests.store.repositories.shop import Shop


@pytest.mark.parametrize("seed", range(100, 106))
def test_undoing_newest_first_retraces_what_git_did(project, monkeypatch, seed):
    options = "--ref-format=reftable" + " --object-format=sha256" * (seed % 2)

    retraces(Shop(project, monkeypatch, options, pinned_git()), seed, 20, options)
