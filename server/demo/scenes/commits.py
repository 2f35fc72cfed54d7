"""Two agents and the person edit one file, and each prompt is reviewed and committed alone."""

import json
import shutil
import subprocess
from pathlib import Path

from agent_time_machine.server.demo.scenes import Scenes
from agent_time_machine.server.demo.stage import Stage, environment

RATES = "TAX = 0.2\nSHIPPING = 5\nCURRENCY = 'EUR'\n"
TAX, SHIPPING = "Raise the tax to 21%", "Make shipping free"


def _git(stage: Stage, root: Path, *words: str) -> str:
    settings = environment(stage.home)
    done = subprocess.run(["git", *words], cwd=root, env=settings, capture_output=True, text=True)
    stage.check(done.returncode == 0, f"`git {words[0]}` failed: {done.stderr}")
    return done.stdout


def _replace(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def _prompt(stage: Stage, file: Path, session: str, prompt: str, old: str, new: str) -> None:
    def hook(name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(file.parent), **fields}
        stage.tm("-C", str(file.parent), "hook", "claude-code", stdin=json.dumps(event))

    call = {"tool_name": "Edit", "tool_input": {"file_path": str(file)}, "tool_use_id": session}
    hook("UserPromptSubmit", prompt=prompt)
    hook("PreToolUse", **call)
    _replace(file, old, new)
    hook("PostToolUse", **call)


def _changed(patch: str) -> list[str]:
    return [line for line in patch.splitlines() if line[0] in "+-" and line[1] not in "+-"]


async def review_and_commit(stage: Stage) -> None:
    root, has_git = stage.project.parent / "rates", bool(shutil.which("git"))
    file, there = root / "rates.py", ("-C", str(root))
    root.mkdir()
    file.write_text(RATES, encoding="utf-8")
    if has_git:
        _git(stage, root, "init")
        for setting in ("user.name", "demo"), ("user.email", "demo@example.invalid"):
            _git(stage, root, "config", *setting)
        _git(stage, root, "add", ".")
        _git(stage, root, "commit", "-m", "Start")
    stage.tm(*there, "snapshot")
    _prompt(stage, file, "one", TAX, "0.2", "0.21")
    _replace(file, "EUR", "CHF")
    _prompt(stage, file, "two", SHIPPING, "= 5", "= 0")
    stage.say("Two sessions and the person have each changed one line of rates.py.")
    stage.say("$ tm diff")
    lines = _changed(stage.tm(*there, "diff")["patch"])
    stage.check(lines == ["-SHIPPING = 5", "+SHIPPING = 0"], "the diff has someone else's line.")
    for line in lines:
        stage.say(line)
    if not has_git:
        stage.say("With git installed, `tm commit` would now make one commit for each prompt.")
        return
    stage.say("$ tm commit --yes")
    commits = stage.tm(*there, "commit", "--yes")["commits"]
    stage.check([one["title"] for one in commits] == [TAX, SHIPPING], "a prompt has no commit.")
    for one in commits:
        stage.say(f"{one['id'][:8]}  {one['title']}")
    left = _changed(_git(stage, root, "diff"))
    stage.check(left == ["-CURRENCY = 'EUR'", "+CURRENCY = 'CHF'"], "the person's line went in.")
    stage.say("Only the person's line is left uncommitted.")


PLACE = 85
SCENES: Scenes = [("The person reviews and commits each prompt's work alone", review_and_commit)]
