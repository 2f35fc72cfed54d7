"""The command reference, the examples and the settings page say what the product does."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from agent_time_machine.store.home import settings
from tests.project import Project
from tests.sampling import slow

DOCS = Path(__file__).parents[3] / "docs"
# tests/server/brain/test_docs.py runs the examples that need an agent's home.
PAGES = [page for page in sorted(DOCS.rglob("*.md")) if page.name != "backup.md"]
EXAMPLES = {
    f"{page.stem}-{number}": example
    for page in PAGES
    for number, example in enumerate(
        re.findall(r"(?s)```console\n(.*?)```", page.read_text(encoding="utf-8")), 1
    )
}
QUICK = ("undo-1", "undo-2")
SHOP = {
    ".gitignore": "data/\n",
    "README.md": "# Shop\n",
    "data/orders.csv": "1,tea\n",
    "src/cart.py": "total = sum(prices)\n",
    "src/tax.py": "rate = 0.2\n",
}
NEXT = "\x1e"


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(DOCS / "generate_commands.py"))

    current = generator["page"]() == (DOCS / "commands.md").read_text(encoding="utf-8")

    assert current, "Regenerate docs/commands.md: .venv/bin/python docs/generate_commands.py"


@pytest.mark.parametrize("title", [each if each in QUICK else slow(each) for each in EXAMPLES])
def test_an_example_runs_as_printed(title, scratch_environment, tm_on_path):
    """Output that an example prints must match, with "..." for any text."""
    steps = [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", EXAMPLES[title])[1:]]
    if "| git " in EXAMPLES[title] and not shutil.which("git"):
        pytest.skip("needs stock git")
    with Project(scratch_environment / "shop") as shop:
        shop.snapshot(SHOP)
    script = "".join(f"{{ {line}; }} || exit; printf {shlex.quote(NEXT)}\n" for line, _ in steps)

    done = subprocess.run(
        ["sh", "-c", script],
        cwd=shop.root,
        env=os.environ | {"HOME": str(shop.root.parent)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    for (line, printed), said in zip(steps, done.stdout.split(NEXT), strict=False):
        pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n|\.\.\.", printed)))
        assert not printed or re.fullmatch(pattern, said, re.DOTALL), f"$ {line}\n{said}"


def test_the_settings_page_gives_every_default(tmp_path):
    page = (DOCS / "settings.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `([a-z_]+)` \| `(.*?)` \|", page)
    (tmp_path / "config.toml").write_text("".join(f"{name} = {value}\n" for name, value in rows))

    # The quota's default depends on the disk, so the page gives it in words.
    assert [name for name, _ in rows] == [n for n in settings.Settings._fields if n != "quota_mb"]
    assert settings.load(tmp_path / "config.toml", tmp_path) == settings.load(
        tmp_path / "none", tmp_path
    )


def test_the_settings_example_does_what_the_page_says(scratch_environment):
    page = (DOCS / "settings.md").read_text(encoding="utf-8")
    with Project(scratch_environment / "shop") as shop:
        shop.configure(re.search(r"(?s)```toml\n(.*?)```", page)[1])
        files = ["dist/app.js", "dist/key.pem", "dist/disk.iso", "data/dumps/all.sql"]
        shop.snapshot({".gitignore": "dist/\n"} | dict.fromkeys(files, "x"))

        assert [(gap["path"], gap["reason"]) for gap in shop.json("status")["gaps"]] == [
            ("data/dumps", "excluded"),
            ("dist/disk.iso", "excluded"),
        ]
        assert shop.ctx.workspace.settings().max_file_mb == 8000
