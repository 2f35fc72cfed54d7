"""Releases of git that know reftables, which Debian 12's does not.

shop = Checkout.create(tmp_path / "shop", "--ref-format=reftable", program=pinned_git())
"""

from tests.hosts import installs

FIRST_WITH_REFTABLES, NEWEST = "2.45.2", "2.56.0"


def pinned_git(version=NEWEST):
    """The path of the program."""
    return installs.conda(f"git={version}") / "bin" / "git"
