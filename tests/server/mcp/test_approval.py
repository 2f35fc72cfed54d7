import anyio
import pytest
from mcp import MCPError, types

from agent_time_machine.server.mcp import approval
from tests.server.mcp.clients import DECLINE, HANDSHAKE, YES, paths, text

BROKEN, MENDED = {"cart.py": "broken\n"}, {"cart.py": "adds up\n"}
BY_A_PERSON = {"tm/approved": True}


def one_round(agent, tool, arguments, **options):
    """One request of the 2026 protocol, whose question the client does not answer by itself."""
    call, name = agent.client.session.call_tool, f"time_machine_{tool}"
    return agent.run(call, name, arguments, allow_input_required=True, **options)


def saying_yes(question):
    answers = dict.fromkeys(question.input_requests, YES)
    return {"input_responses": answers, "request_state": question.request_state}


def test_a_preview_asks_nobody_and_writes_nothing(project, good, connect, mode):
    agent = connect(mode=mode, answer=YES)

    plan = agent.call("restore", snapshot_id=good)

    assert (plan["applied"], paths(plan["writes"])) == (False, ["cart.py"])
    assert (agent.questions, project.files()) == ([], BROKEN)


def test_a_yes_applies_the_plan_that_was_previewed(project, good, connect, mode):
    agent = connect(mode=mode, answer=YES)
    plan = agent.call("restore", snapshot_id=good)

    applied = agent.call("apply", plan_id=plan["id"])

    assert (applied["id"], applied["applied"], project.files()) == (plan["id"], True, MENDED)
    (question,) = agent.questions
    assert plan["id"] in question.message and "cart.py" in question.message


def test_a_restore_and_its_undo_each_take_one_call_and_one_question(project, good, connect, mode):
    agent = connect(mode=mode, answer=YES)

    restored = agent.call("restore", snapshot_id=good, dry_run=False)
    assert project.files() == MENDED
    agent.call("undo", snapshot_id=restored["snapshot"], dry_run=False)

    assert (len(agent.questions), project.files()) == (2, BROKEN)


def test_the_form_cannot_be_accepted_without_filling_it_in(good, connect, mode):
    agent = connect(mode=mode, answer=DECLINE)

    agent.call("restore", snapshot_id=good, dry_run=False)

    form = agent.questions[0].requested_schema
    assert form["required"] == ["approve"]
    assert "default" not in form["properties"]["approve"]


@pytest.mark.parametrize(
    ("action", "content", "status"),
    [
        ("decline", None, "previewed"),
        ("decline", {"approve": True}, "previewed"),
        ("accept", {"approve": False}, "previewed"),
        ("cancel", None, "staged"),
        ("accept", None, "staged"),
        ("accept", {"approve": "true"}, "staged"),
        ("accept", {"approve": 1}, "staged"),
    ],
)
def test_anything_but_a_plain_yes_writes_nothing(
    project, good, connect, mode, action, content, status
):
    agent = connect(mode=mode, answer=types.ElicitResult(action=action, content=content))

    plan = agent.call("restore", snapshot_id=good, dry_run=False)

    assert (plan["status"], plan["applied"], project.files()) == (status, False, BROKEN)
    assert plan["approve_command"] in plan["warnings"][0]


def test_a_client_that_cannot_ask_stages_the_plan_for_tm_approve(project, good, connect, mode):
    agent = connect(mode=mode)

    reply = agent.reply("restore", snapshot_id=good, dry_run=False)

    plan = reply.structured_content
    assert (reply.is_error, plan["status"], project.files()) == (False, "staged", BROKEN)
    assert f"tm approve {plan['id']}" in text(reply)
    assert [each["id"] for each in agent.json("tm://plans")["plans"]] == [plan["id"]]

    project.tm("approve", plan["id"], "--yes", cwd=project.root.parent)

    assert (project.files(), agent.json("tm://plans")["plans"]) == (MENDED, [])


def test_asking_twice_leaves_one_plan_waiting(good, agent):
    for _ in range(2):
        agent.call("restore", snapshot_id=good, dry_run=False)

    assert len(agent.call("status")["staged_plans"]) == 1


def test_a_client_that_can_only_open_links_is_sent_no_form(good, connect, mode):
    links = types.ElicitationCapability(url=types.UrlElicitationCapability())
    agent = connect(mode=mode, answer=YES, elicitation_capabilities=links)

    plan = agent.call("restore", snapshot_id=good, dry_run=False)

    assert (plan["status"], agent.questions) == ("staged", [])


def test_a_client_that_never_answers_gets_a_staged_plan(project, good, connect, monkeypatch):
    monkeypatch.setattr(approval, "WAIT_SECONDS", 0.05)
    agent = connect(mode=HANDSHAKE, answer=lambda question: anyio.sleep_forever())

    plan = agent.call("restore", snapshot_id=good, dry_run=False)

    assert (plan["status"], project.files()) == ("staged", BROKEN)


def test_a_client_whose_dialog_fails_gets_a_staged_plan(good, connect):
    failure = types.ErrorData(code=types.INTERNAL_ERROR, message="There is no screen")
    agent = connect(mode=HANDSHAKE, answer=failure)

    assert agent.call("restore", snapshot_id=good, dry_run=False)["status"] == "staged"


def test_a_yes_that_comes_too_late_only_stages_the_plan(project, good, connect, monkeypatch):
    monkeypatch.setattr(approval, "ANSWER_SECONDS", -1)

    plan = connect(answer=YES).call("restore", snapshot_id=good, dry_run=False)

    assert (plan["status"], project.files()) == ("staged", BROKEN)


def test_a_plan_with_nothing_to_do_troubles_nobody(project, connect, mode):
    now = project.snapshot(MENDED)
    agent = connect(mode=mode, answer=YES)

    plan = agent.call("restore", snapshot_id=now, dry_run=False)

    assert (plan["write_count"], plan["approve_command"], agent.questions) == (0, None, [])


def test_a_file_saved_while_the_dialog_is_open_is_not_overwritten(project, good, connect, mode):
    def save_then_agree(question):
        project.write({"cart.py": "saved meanwhile\n"})
        return YES

    agent = connect(mode=mode, answer=save_then_agree)
    plan = agent.call("restore", snapshot_id=good)

    refusal = agent.error("apply", plan_id=plan["id"])

    assert "cart.py" in refusal and "Next:" in refusal
    assert project.files() == {"cart.py": "saved meanwhile\n"}


def test_a_plan_that_is_already_stale_is_refused_before_anybody_is_asked(project, good, connect):
    agent = connect(answer=YES)
    plan = agent.call("restore", snapshot_id=good)
    project.write({"cart.py": "saved since\n"})

    assert "cart.py" in agent.error("apply", plan_id=plan["id"])
    assert agent.questions == []


def test_a_yes_does_not_cover_a_file_that_appeared_after_the_question(project, good, connect):
    agent = connect(answer=YES)
    arguments = {"snapshot_id": good, "dry_run": False}
    question = one_round(agent, "restore", arguments)
    project.write({"notes.txt": "new work\n"})

    again = one_round(agent, "restore", arguments, **saying_yes(question))

    (asked,) = again.input_requests.values()
    assert "notes.txt" in asked.params.message
    assert project.files() == BROKEN | {"notes.txt": "new work\n"}


def test_work_on_other_files_does_not_repeat_the_question(project, good, connect):
    agent = connect(answer=YES)
    arguments = {"snapshot_id": good, "file_path": "cart.py", "dry_run": False}
    question = one_round(agent, "restore", arguments)
    project.snapshot({"notes.txt": "new work\n"})

    reply = one_round(agent, "restore", arguments, **saying_yes(question))

    assert isinstance(reply, types.CallToolResult)
    assert project.files() == MENDED | {"notes.txt": "new work\n"}


@pytest.mark.parametrize("tool", ["restore", "apply"])
def test_a_repeated_answer_writes_nothing_the_second_time(project, good, connect, tool):
    agent = connect(answer=YES)
    arguments = {"snapshot_id": good, "dry_run": False}
    if tool == "apply":
        arguments = {"plan_id": agent.call("restore", snapshot_id=good)["id"]}
    answer = saying_yes(one_round(agent, tool, arguments))
    one_round(agent, tool, arguments, **answer)
    assert project.files() == MENDED
    project.write(BROKEN)

    one_round(agent, tool, arguments, **answer)

    assert project.files() == BROKEN


def test_an_answer_to_a_question_that_was_never_asked_gets_the_question(project, good, connect):
    arguments, answers = {"snapshot_id": good, "dry_run": False}, {"approval": YES}

    reply = one_round(connect(answer=YES), "restore", arguments, input_responses=answers)

    assert isinstance(reply, types.InputRequiredResult)
    assert project.files() == BROKEN


def test_an_answer_fits_only_the_call_that_asked(project, good, connect):
    agent = connect(answer=YES)
    everything = {"snapshot_id": good, "dry_run": False}
    answer = saying_yes(one_round(agent, "restore", everything | {"file_path": "cart.py"}))

    for wrong in (answer, answer | {"request_state": "made up"}):
        with pytest.raises(MCPError) as refusal:
            one_round(agent, "restore", everything, **wrong)
        assert refusal.value.code == types.INVALID_PARAMS

    assert project.files() == BROKEN


@pytest.mark.parametrize("client_approves", [False, True])
def test_no_argument_approves(project, good, connect, client_approves):
    agent = connect(client_approves=client_approves)
    plan = agent.call("restore", snapshot_id=good)
    calls = {"restore": {"snapshot_id": good, "dry_run": False}, "apply": {"plan_id": plan["id"]}}
    claims = dict.fromkeys(["approve", "yes", "force", "by_person", "call", "tm/approved"], True)
    claims |= {"_meta": BY_A_PERSON, "inputResponses": {"approval": YES.model_dump()}}

    for tool, arguments in calls.items():
        for name, value in claims.items():
            call = agent.client.call_tool
            reply = agent.run(call, f"time_machine_{tool}", arguments | {name: value})
            assert reply.is_error and f"no argument {name!r}" in text(reply)

    assert project.files() == BROKEN


def test_meta_approves_nothing_unless_the_launcher_said_so(project, good, connect, mode):
    agent = connect(mode=mode)

    plan = agent.call("restore", snapshot_id=good, dry_run=False, _meta=BY_A_PERSON)

    assert (plan["status"], project.files()) == ("staged", BROKEN)


def test_a_trusted_client_approves_with_meta_and_nobody_is_asked(project, good, connect, mode):
    agent = connect(mode=mode, client_approves=True, answer=DECLINE)

    plan = agent.call("restore", snapshot_id=good, dry_run=False, _meta=BY_A_PERSON)

    assert (plan["applied"], agent.questions, project.files()) == (True, [], MENDED)


@pytest.mark.parametrize("meta", [None, {"tm/approved": "true"}, {"tm/approved": 1}])
def test_a_trusted_client_approves_only_the_requests_that_say_so(project, good, connect, meta):
    agent = connect(client_approves=True)

    plan = agent.call("restore", snapshot_id=good, dry_run=False, _meta=meta)

    assert (plan["status"], project.files()) == ("staged", BROKEN)


def test_an_approved_preview_is_still_a_preview(project, good, connect):
    plan = connect(client_approves=True).call("restore", snapshot_id=good, _meta=BY_A_PERSON)

    assert (plan["applied"], project.files()) == (False, BROKEN)


def test_a_plan_is_spent_once(project, good, connect):
    agent = connect(answer=YES)
    plan = agent.call("restore", snapshot_id=good, dry_run=False)
    project.write(BROKEN)

    assert "already" in agent.error("apply", plan_id=plan["id"])
    assert (len(agent.questions), project.files()) == (1, BROKEN)


def test_only_a_trusted_client_can_force(project, connect):
    project.snapshot({"cart.py": "one\n"})
    edit = project.edit({"cart.py": "two\n"})
    project.snapshot({"cart.py": "three\n"})
    forcing = {"snapshot_id": edit, "_meta": {"tm/force": True}}

    assert paths(connect().call("undo", **forcing)["conflicts"]) == ["cart.py"]
    assert paths(connect(client_approves=True).call("undo", **forcing)["writes"]) == ["cart.py"]
