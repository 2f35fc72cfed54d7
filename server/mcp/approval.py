"""Gets a person's yes for a plan, and only then applies it.

Before the 2026 protocol the server asks in mid-call and waits. Since then it returns the question,
and the client repeats the call with the answer. The tool then makes its plan again, and the answer
counts only if that is still the plan that was shown. A plan is spent once, so a replayed answer
finds another plan, or none.
"""

import time
from typing import Any, Literal

import anyio
import anyio.from_thread
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from agent_time_machine.resources import text
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.actions import plans
from agent_time_machine.server.mcp.call import Call

# A headless client may declare that it can ask, and then never answer.
WAIT_SECONDS = 120.0
# Nothing waits for a returned question, so its answer may come much later.
ANSWER_SECONDS = 3600.0

Answer = Literal["yes", "no", "unanswered"]

# The diff gets the room that the list of paths leaves in a dialog.
_DIALOG_CHARS, _SHORTEST_DIFF = 2_800, 800
_KEY = "approval"
# The field is required and has no default: Codex accepts an empty form without showing it.
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Apply this plan"}},
    "required": ["approve"],
}


class Question(Exception):
    """Ends this round of a call. The server sends `result`, and the client calls again."""

    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


def carry_out(call: Call, plan: PlanResult) -> PlanResult:
    """The plan applied, declined, or staged for `tm approve` if nobody could be asked."""
    if call.by_person or plan["applied"]:
        return plans.apply(call.ctx, plan["id"], progress=call.progress)  # refuses a spent one
    if not plan["write_count"] and not plan["delete_count"]:
        return plan
    for_the_person = plans.get(call.ctx.read_by(Reader.TERMINAL), plan["id"])
    question = text.question(for_the_person)
    room = max(_DIALOG_CHARS - len(question), _SHORTEST_DIFF)
    question += text.diff_in_question(plan["id"], *plans.short_patch(call.ctx, plan["id"], room))
    match _ask(call, plan["id"], question):
        case "yes":
            return plans.apply(call.ctx, plan["id"], progress=call.progress)
        case "no":
            # Codex declines by itself when it is set never to ask, hence the second sentence.
            return _with_warning(
                plan,
                "The request was declined and nothing was written; do not ask again or make "
                "these changes another way. If the user saw no question, they can run "
                f"`{plan['approve_command']}` in a terminal.",
            )
        case "unanswered":
            return stage(call, plan)


def stage(call: Call, plan: PlanResult) -> PlanResult:
    """Leaves a plan waiting for the person, and tells the model what to say to them."""
    staged = plans.stage(call.ctx, plan["id"], call.session)
    return _with_warning(
        staged,
        "Nothing is written until the user approves. Ask them to run "
        f"`{staged['approve_command']}` in their own terminal; do not run it for them.",
    )


def _ask(call: Call, subject: str, message: str) -> Answer:
    capabilities = call.request.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    if modes is None or (modes.form is None and modes.url is not None):
        return "unanswered"
    if call.request.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return _ask_by_returning(call, subject, message)
    return anyio.from_thread.run(_ask_and_wait, call, message)


async def _ask_and_wait(call: Call, message: str) -> Answer:
    request = call.request
    with anyio.move_on_after(WAIT_SECONDS):
        try:
            return _read(await request.session.elicit_form(message, _FORM, request.request_id))
        except (MCPError, ValidationError):
            pass  # the client could not ask after all
    return "unanswered"


def _ask_by_returning(call: Call, subject: str, message: str) -> Answer:
    params = call.params
    assert isinstance(params, types.CallToolRequestParams)
    # The SDK seals the state to this tool and its arguments, so it is one that we wrote. Answers
    # are not sealed: without the state, one may be to a question that nobody was asked.
    asked_about, _, asked_at = (params.request_state or "").partition(" ")
    if asked_about == subject:
        answer = (params.input_responses or {}).get(_KEY)
        in_time = time.time() - float(asked_at) <= ANSWER_SECONDS
        return _read(answer) if in_time and isinstance(answer, types.ElicitResult) else "unanswered"
    form = types.ElicitRequestFormParams(message=message, requested_schema=_FORM)
    raise Question(
        types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)},
            request_state=f"{subject} {time.time()}",
        )
    )


def _read(answer: types.ElicitResult) -> Answer:
    approve = (answer.content or {}).get("approve") if answer.action == "accept" else None
    if approve is True:
        return "yes"
    return "no" if approve is False or answer.action == "decline" else "unanswered"


def _with_warning(plan: PlanResult, warning: str) -> PlanResult:
    warned = plan.copy()
    warned["warnings"] = [warning, *plan["warnings"]]
    return warned
