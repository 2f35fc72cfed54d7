"""A conversation with a real agent, carried on in a fork."""

import shlex
import subprocess

import pytest

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts import installs
from tests.hosts.agents import ClaudeCode, Droid, Pi
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.waiting import let_wait


def test_the_printed_command_resumes_before_the_prompt_and_the_new_work_comes_back(live_project):
    agent, shop = ClaudeCode(), live_project
    again = shop.root.parent / "again"
    shop.write({"cart.py": "total = 1\n"})
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "start"]):
        subprocess.run(["git", *words], cwd=shop.root, check=True)

    with loopback_only(), Model() as model:
        agent.prepare(model.url, shop.root)
        shop.tm("setup", agent.name, "--project", "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        model.play(agent.shell("echo 'tax = 2' > tax.py"))
        agent.run(shop.root, "first-prompt")
        model.play(agent.shell("echo 'total = 2' > cart.py"))
        agent.run(shop.root, "second-prompt", resume=True)

        fork = shop.json("fork", "--turn", str(again), "--yes")

        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        own_program, *headless = agent.command("another-way", False)
        environment = installs.bare_environment(PWD=again, **agent.environment)

        def run(command, *more):
            program, *words = shlex.split(command)
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
            done = subprocess.run([own_program, *words, *more], cwd=again, env=environment, **quiet)
            assert (program, done.returncode) == ("claude", 0), done.stdout + done.stderr

        cutting, opening = fork["resume_command"].split(" && ")
        asked = len(model.requests)
        run(cutting)
        assert len(model.requests) == asked
        model.play(agent.shell("echo 'total = 3' > cart.py"))
        run(opening, *headless)

    told = [each in model.requests[-1] for each in ("first-prompt", "second-prompt", "another-way")]
    assert told == [True, False, True]
    assert shop.files()["cart.py"] == "total = 2\n"
    assert (again / "tax.py").read_text() == "tax = 2\n"
    (call,) = [one for one in shop.json("list", cwd=again)["snapshots"] if one["cause"] == "call"]
    assert call["prompt"] == "another-way"


@pytest.mark.parametrize("kind", [Pi, Droid])
def test_the_printed_command_goes_on_with_a_whole_session_in_the_fork(kind, live_project):
    agent, shop = kind(), live_project
    again = shop.root.parent / "again"
    with loopback_only(), Model() as model:
        agent.prepare(model.url, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        model.play(agent.shell("touch first"))
        agent.run(shop.root, "first-prompt")

        program, *flags = shlex.split(
            shop.json("fork", "last", str(again), "--yes")["resume_command"]
        )

        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        headless = agent.command("second-prompt", False)
        agent.command = lambda *_: [*headless, *flags]
        model.play(agent.shell("touch second"))
        agent.run(again, "")

    assert (program, "first-prompt" in model.requests[-1]) == (agent.name, True)
    assert (shop.files(), (again / "second").exists()) == ({"first": ""}, True)
    (call,) = [one for one in shop.json("list", cwd=again)["snapshots"] if one["cause"] == "call"]
    assert call["prompt"] == "second-prompt"
