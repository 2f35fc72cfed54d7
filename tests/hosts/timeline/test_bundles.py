import shutil
from pathlib import Path

from tests.hosts import installs

DESKTOP = Path(__file__).resolve().parents[3] / "desktop"


def test_the_source_passes_its_checks_and_builds_exactly_the_committed_files(tmp_path):
    copy = tmp_path / "desktop"
    shutil.copytree(DESKTOP, copy, ignore=shutil.ignore_patterns("node_modules", "built"))
    (copy / "built").mkdir()

    for task in ("ci --ignore-scripts --no-audit --no-fund", "run check", "run build"):
        installs.run_installer(["npm", "--prefix", copy, *task.split()], PATH=installs.node_path())

    made, committed = (
        {file.name: file.read_bytes() for file in (folder / "built").iterdir()}
        for folder in (copy, DESKTOP)
    )
    stale = [name for name in made | committed if made.get(name) != committed.get(name)]
    assert stale == [], "Run ./dev ui"
