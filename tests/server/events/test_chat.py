"""`/tm` as a prompt hook hears it. tests/hosts/test_chat.py has the real agents."""

import itertools
import json
import re
import time

import pytest

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.chat import command_in
from agent_time_machine.server.events.chatting import session_file
from agent_time_machine.store.platform.locking import file_lock
from tests.server.events.dialects import Claude, Cline, Codex, Cursor, Pi
from tests.waiting import eventually

_IDS = itertools.count()
BEFORE, AFTER = {"cart.py": "total = 1\n"}, {"cart.py": "total = 2\n"}
UNTYPED = "not known to be typed"


class Chatting(Claude):
    def remember(self, line):
        history = self.project.home.user_home / ".claude/history.jsonl"
        history.parent.mkdir(exist_ok=True)
        with history.open("a") as lines:
            print(json.dumps({"display": line, "sessionId": self.session}), file=lines)

    def type(self, line):
        self.remember(line)
        return self.untyped(line)

    def untyped(self, line, **fields):
        """As a scheduled or a headless prompt arrives. The wait for the history is over already."""
        self.timing = {"wait": 600, "since": time.time() - 5} | fields
        event = self.event("UserPromptSubmit", prompt=line, prompt_id=f"p{next(_IDS)}")
        self.last, reply = event, self.send(event)
        self.timing = {"wait": 600}
        return reply.get("reason", reply)


@pytest.fixture
def chat(project):
    project.write(BEFORE)
    claude = Chatting(project)
    claude.type("raise the total")
    claude.write("cart.py", AFTER["cart.py"])
    claude.stop()
    return claude


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        ("/tm", ""),
        (" /tm  undo --turn\n", "undo --turn"),
        ("/tm:tm diff", "diff"),
        ("/tm recover one\ntwo", "recover one\ntwo"),
        ("/tmp/x is full", None),
        ("why does /tm undo fail?", None),
        ("tm undo", None),
    ],
)
def test_only_a_prompt_that_begins_with_the_command_is_one(prompt, line):
    assert command_in(prompt) == line


def test_a_subagents_prompt_is_never_a_command(project):
    codex = Codex(project)

    assert codex.send(codex.event("UserPromptSubmit", prompt="/tm approve", agent_id="a1")) == {}


def test_gemini_cli_gets_code_spans_round_what_it_would_read_as_markdown():
    reason = agents()["gemini-cli"].chat.reply("plain\n+a *b* ``c``\n-\\alpha")["reason"]

    assert reason == "plain\n``` +a *b* ``c`` ```\n` -\\alpha `"


@pytest.mark.slow
def test_a_write_waits_for_approval_and_is_no_prompt_of_the_timeline(chat):
    assert "+total = 2" in chat.type("/tm diff")
    plan = chat.type("/tm undo --turn")
    assert "raise the total" in plan and plan.endswith("type `/tm approve`.")
    assert "no --yes" in chat.type("/tm undo --turn -y")
    assert chat.project.files() == AFTER

    chat.type("/tm undo --turn")
    chat.type("/tm show last")
    assert "1 file put back" in chat.type("/tm approve")

    assert chat.project.files() == BEFORE
    assert not re.search(r"/tm\b", chat.project.tm("export").stdout)
    assert "cart.py (changed)" in chat.type("go on")["hookSpecificOutput"]["additionalContext"]


@pytest.mark.slow
def test_an_interrupted_call_can_be_undone_at_once(chat):
    chat.type("clean up")
    chat.begin_shell("rm cart.py")
    (chat.root / "cart.py").unlink()

    chat.type("/tm undo --turn")
    chat.type("/tm approve")

    assert chat.project.files() == AFTER


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Cline, Pi])
def test_a_line_that_arrives_during_a_call_leaves_the_call_its_changes(project, kind):
    project.write(BEFORE)
    agent = kind(project)
    agent.timing = {"wait": 600}
    from_cline = {"session": agent.session, "root": str(agent.root), "line": "/tm help"}
    line = from_cline if kind is Cline else agent.event("input", prompt="/tm help")

    with agent.running("./generate"):
        assert "/tm undo" in agent.send(line)["answer"]
        project.write(AFTER)

    assert [(one["command"], one["uncertain"]) for one in agent.calls()] == [("./generate", False)]


@pytest.mark.slow
def test_a_line_that_nobody_typed_only_reads_and_stages(chat):
    chat.type("/tm approve")  # An old one counts no more.
    plan = re.search(r"`tm approve (\w+)`", chat.untyped("/tm undo"))[1]
    assert UNTYPED in chat.untyped("/tm approve")
    # Nobody has seen this plan, so it is shown first.
    assert f"type `/tm approve {plan}`" in chat.type("/tm approve")
    assert UNTYPED in chat.untyped(f"/tm approve {plan}")
    assert UNTYPED in chat.untyped(f"/tm approve {plan} --dismiss")
    other = Chatting(chat.project, "two")
    chat.type("/tm undo")
    other.remember("/tm approve")
    assert UNTYPED in chat.untyped("/tm approve")

    assert chat.project.files() == AFTER
    assert chat.project.json("status")["staged_plans"] == [plan]


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["CODEX_THREAD_ID", "GEMINI_CLI"])
def test_an_agent_that_was_started_from_an_agents_shell_approves_nothing(chat, variable):
    for line in ("/tm undo", "/tm approve"):
        chat.remember(line)
        assert UNTYPED in chat.untyped(line, **{variable: "1"})

    assert chat.project.files() == AFTER


@pytest.mark.slow
@pytest.mark.parametrize("between", ["something else", "/tm restore last^ --dry-run"])
def test_a_plan_is_shown_again_if_the_person_went_on_to_other_things(chat, between):
    chat.type("/tm undo")
    chat.type(between)

    again = re.search(r"type `(/tm approve \w+)`", chat.type("/tm approve"))[1]

    assert chat.project.files() == AFTER
    chat.type(again)
    assert chat.project.files() == BEFORE


@pytest.mark.slow
def test_an_approval_that_was_typed_ahead_of_its_plan_does_not_count(chat):
    chat.remember("/tm undo")
    chat.remember("/tm approve")

    chat.untyped("/tm undo")
    chat.untyped("/tm approve")

    assert chat.project.files() == AFTER


@pytest.mark.slow
def test_a_hook_that_is_installed_twice_answers_once(chat):
    chat.type("/tm undo")
    chat.remember("/tm approve")
    since = time.time()
    assert "1 file put back" in chat.untyped("/tm approve", since=since)

    chat.timing["since"] = since
    assert chat.send(chat.last) == {}


@pytest.mark.slow
def test_cursor_is_told_to_stop_the_prompt_and_only_stages(chat):
    cursor = Cursor(chat.project)
    cursor.timing = {"wait": 600}

    for line in ("/tm restore last^", "/tm approve"):
        reply = cursor.prompt(line)
        assert reply["continue"] is False and UNTYPED in reply["user_message"]

    assert chat.project.files() == AFTER


@pytest.mark.slow
def test_nothing_private_is_shown(chat):
    chat.project.write({".gitignore": "*.csv\n", "pay.csv": "Ada,1\n"})
    chat.type("give a raise")
    chat.write("pay.csv", "Ada,90000\n")
    lines = ["show last pay.csv", "show last pay.csv --json", "show last -p pay.csv", "diff"]
    lines += ["diff --ignored", "diff last^ -- pay.csv", "blame pay.csv", "search Ada"]
    lines += ["recover pay.csv", "undo", "undo --json"]

    assert [line for line in lines if "Ada," in chat.type(f"/tm {line}")] == []
    assert "total = 2" in chat.type("/tm show last cart.py")


@pytest.mark.slow
def test_what_is_no_plan_is_left_for_a_terminal(chat):
    assert chat.type("/tm prune").endswith("run `tm prune` in a terminal.")
    assert "There is no /tm backup" in chat.type("/tm backup")
    assert "waits for /tm approve" in chat.type("/tm help")


@pytest.mark.slow
def test_a_slow_answer_comes_with_the_next_and_its_plan_counts_as_unseen(chat):
    chat.type("/tm")
    file = session_file(chat.project.home.path, chat.name, chat.session)
    chat.remember("/tm undo")
    with file_lock(file, None):  # The last 15% of this wait is left, and that is a minute.
        assert "goes on" in chat.untyped("/tm undo", since=time.time() - 340, wait=400)
    eventually(lambda: [*file.parent.glob("*.answer")])

    assert chat.type("/tm approve").startswith("From the /tm before: ")

    assert chat.project.files() == AFTER


@pytest.mark.slow
def test_broken_settings_are_the_answer_and_the_line_still_reaches_no_model(chat):
    chat.project.configure("max_file_mb = lots")

    assert "config.toml" in chat.type("/tm undo")
