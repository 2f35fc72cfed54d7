"""A real agent, on the machine to which its brain was restored."""

import shutil
from pathlib import Path

from tests.hosts.agents import GeminiCli
from tests.hosts.models import Model
from tests.hosts.network import loopback_only


def test_gemini_cli_has_its_settings_extension_and_a_moved_projects_memory(project, tmp_path):
    agent, home = GeminiCli(), Path.home() / ".gemini"
    remote, key, moved = tmp_path / "brain.git", tmp_path / "brain.key", tmp_path / "Moved Here"
    files = {
        "GEMINI.md": "Answer in Welsh.",
        "tmp/shop/.project_root": str(project.root),
        "tmp/shop/memory/MEMORY.md": "Prices are in cents.",
        "extensions/jam/gemini-extension.json": '{"name": "jam", "version": "1.0.0"}',
        "extensions/jam/GEMINI.md": "Jam goes on toast.",
    }
    with loopback_only(), Model() as model:
        agent.prepare(model.url, project.root)
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        where = "--agent", agent.name, "--identity", key, "--yes"
        project.tm("brain", "init", "--remote", remote, *where)
        project.tm("brain", "backup")
        shutil.rmtree(home)
        moved.mkdir()

        new_home = "--home", tmp_path / "tm"
        project.tm(
            *new_home, "brain", "restore", remote, *where, f"--project={project.root}={moved}"
        )
        said = agent.run(moved, "go")

    for text in ("Answer in Welsh.", "Prices are in cents.", "Jam goes on toast."):
        assert text in model.requests[0], said
