"""From failure output to suspects, and a staged plan for the first. It runs no command."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.finding_models import RecoverResult, SuspectResult
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.resources.origins import origin_result
from agent_time_machine.resources.readers import Command
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.finding.installs import install_results
from agent_time_machine.server.operations.requests import Request, StageReversal
from agent_time_machine.store.finding import asked, commands, failures, suspected_hunks, suspects
from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.failure_context import place_cases
from agent_time_machine.store.finding.taking_out import TakingOut, paths_of
from agent_time_machine.store.finding.verifying import verify_words
from agent_time_machine.store.history.filters import require_session
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.errors import BadInput, Busy, CannotWrite
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.paths import decode_path, encode_path, from_folder
from agent_time_machine.store.model.timeline import Call, Effect, Shell, Snapshot, Verdict
from agent_time_machine.store.platform import typed_commands
from agent_time_machine.store.privacy.calls import public_call, public_output
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.redaction.redacting import REDACTED, head
from agent_time_machine.store.search.searching import excerpt
from agent_time_machine.store.shell.summaries import output_verdict
from agent_time_machine.store.text.logs import plain_lines

_SUSPECTS_SHOWN = 5
_TESTS_SHOWN = 5
_LONGEST_DIFF = 200_000
# What a tool that we do not know, or a person, says of a failure.
_TROUBLE = re.compile(
    r"(?i)error|exception|fail|fatal|panic|abort|crash|killed|denied|refused|invalid|missing"
    r"|expected|mismatch|unable|unknown|undefined|timed? ?out|cannot|can't|could not|couldn't"
    r"|not found|no such|exit(?:ed with)? (?:code|status)"
)


def recover(
    ctx: Context, output: str | None = None, *, session: str | None = None, stages: bool = True
) -> RecoverResult:
    """With no `output`, that of the last command that failed. Unless it `stages`, no plan waits."""
    warnings = ctx.catch_up()
    workspace = ctx.workspace
    if session is not None:
        session = require_session(workspace, session)
    today = resolve(workspace, "last").snapshot.after
    files = Files(workspace, today)
    runs = commands.recent_commands(workspace)
    if output is None:
        run = commands.last_failed(commands.recent_commands(workspace, session))
        if run is None:
            raise BadInput(
                "No failed command is on record, or each has passed since.",
                hint=Hint.GIVE_FAILURE(),
            )
        output = public_output(files.privacy, run)
        failure = failures.parse(output)
    else:
        failure = failures.parse(output)
        if not failure.is_understood:
            _require_trouble(output)
        run = commands.run_that_gave(runs, failure)

    failing = place_cases(files, failure, decode_path(run.call.cwd) if run else _folder(ctx))
    tested = [each.file for each in failing if each.file]
    window = commands.window(runs, run, failure, tested)
    fingerprint = asked.fingerprint(failure)
    told = suspects.Told(plain_lines(output), asked.first_asked(workspace, fingerprint))
    ranking = suspects.rank(workspace, files, today, failing, window, session, told)
    if not output:
        warnings.append("That command's output is not kept. Run it again, and give its output.")
    elif not any(each.places or each.file for each in failing):
        warnings.append(
            "The output names no file of this project. Give all of it, if there is more."
        )
    if ranking.possible_mend:
        warnings.append(
            f"If this output is older than {ranking.possible_mend}, that may have mended it. "
            "Run the command again to be sure."
        )

    plan, diff, undo = None, "", None
    if ranking.suspects and not ranking.is_mended:
        first = ranking.suspects[0]
        if not (failure.is_understood or first.evidence.direct):
            ranking = ranking._replace(confidence="low")
        paths, kept = suspected_hunks.select(workspace, today, ranking)
        if ranking.confidence != "low":
            request = StageReversal(
                id=first.snapshot.id,
                paths=paths,
                kept=kept,
                stages=stages,
                client=ctx.client,
                failure=fingerprint,
            )
            plan, diff = _take_back(ctx, today, first.snapshot, request, warnings)
        if plan is None:
            undo = undo_command(ctx, today, [first.snapshot], paths)
    words = verify_words(files, failure.runner, failing)
    verify = (
        _recorded(run and public_call(files.privacy, run.call))
        or (words and typed_commands.joined(words))
        or None
    )
    weak = ranking.confidence in ("low", "none") and not ranking.is_mended
    changes = (
        one for one in ranking.dependencies if one.could_explain_it or (weak and one.is_suspect)
    )
    installs = install_results(ctx, [] if ranking.is_mended else changes, verify)
    # One that changed a file is among the suspects, but bisect alone would not prove it.
    warnings += [one["summary"] for one in installs if weak or one["id"] is None]
    return {
        "workspace": ctx.root_text,
        "error": quoted(failure.error) or None,
        "failed_tests": [quoted(name) for name in failure.tests[:_TESTS_SHOWN]],
        "suspects": [
            _suspect_result(files.privacy, each) for each in ranking.suspects[:_SUSPECTS_SHOWN]
        ],
        "installs": installs,
        "confidence": ranking.confidence,
        "mended": _mended(ranking),
        "plan": plan,
        "diff": diff,
        "suggested_verify_command": verify and valid_text(verify),
        "suggested_bisect_command": valid_text(_bisect_command(verify)) if weak else None,
        "suggested_undo_command": undo,
        "warnings": warnings,
    }


def _require_trouble(output: str) -> None:
    """Of text in which no error, test or place was recognised."""
    verdict = output_verdict(output)
    if verdict is Verdict.PASSED:
        raise BadInput("That is the output of a run that passed.", hint=Hint.GIVE_FAILING_OUTPUT())
    if verdict is not Verdict.FAILED and not _TROUBLE.search(output):
        raise BadInput(
            "That is the output of no failure: it has no error, failed test or place in a file.",
            hint=Hint.GIVE_FAILING_OUTPUT(),
        )


def _mended(ranking: suspects.Ranking) -> str | None:
    if not ranking.is_mended:
        return None
    why = "the same command has passed since"
    if ranking.mend:
        why = f"{ranking.mend} has since changed what was likely at fault"
    return f"This looks mended: {why}. Nothing is staged. Run the command again to be sure."


def _take_back(
    ctx: Context, today: bytes, snapshot: Snapshot, request: StageReversal, warnings: list[str]
) -> tuple[PlanResult | None, str]:
    def patch() -> Iterator[bytes]:
        taking = TakingOut(ctx.workspace, today, snapshot, set(request.paths))
        pieces = [piece for piece in taking.pieces if piece.hunk not in request.kept]
        return taking.patch(taking.without(pieces).files)

    return plan_and_diff(ctx, request, patch, snapshot, warnings)


def plan_and_diff(
    ctx: Context,
    request: Request[str],
    patch: Callable[[], Iterator[bytes]],
    snapshot: Snapshot,
    warnings: list[str],
) -> tuple[PlanResult | None, str]:
    """Where the store cannot be written, there is no plan, and `patch` gives the diff."""
    plan = None
    try:
        plan = plans.get(ctx, ctx.ask(request))
        chunks = plans.patch(ctx, plan["id"])
    except (Busy, CannotWrite) as error:
        warnings.append(f"No plan was staged. {error.message}")
        chunks = patch()
    diff = bytearray()
    for chunk in chunks:
        if len(diff) + len(chunk) > _LONGEST_DIFF:
            warnings.append(ctx.worded(Warn.DIFF_TOO_LONG(snapshot.id)))
            break
        diff += chunk
    return plan, diff.decode(errors="backslashreplace")


def undo_command(
    ctx: Context, today: bytes, snapshots: Sequence[Snapshot], paths: Sequence[bytes]
) -> str:
    """To be typed where the caller stands."""
    words = ["undo", *(one.id for one in snapshots)]
    every = (piece for one in snapshots for piece in TakingOut(ctx.workspace, today, one).pieces)
    if not set(paths).issuperset(paths_of(every)):
        here = os.fsencode(ctx.base)
        absolute = (os.path.join(os.fsencode(ctx.root), path) for path in paths)
        words += ["--", *(path_text(from_folder(path, here)) for path in absolute)]
    return Command(*words).line(ctx.reader)


def _folder(ctx: Context) -> str:
    return decode_path(ctx.path("."))


def _recorded(call: Call | None) -> str | None:
    """The agent's own command knows the right interpreter. One that also writes is not offered."""
    if call is None or call.effect is not Effect.CHECK or call.named:
        return None
    command = commands.without_pipe(call.command)
    if REDACTED in command or command.endswith("…") or not command.isprintable():
        return None
    if not commands.tells_by_its_status(command, call.shell):
        return None
    folder = decode_path(call.cwd)
    # Anything but a program and its arguments would be handed to sh.
    if call.shell is not Shell.SH and (folder or not set(command).isdisjoint(";&|<>()$%=")):
        return None
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder else command


def _bisect_command(verify: str | None) -> str:
    if verify is None:
        return "tm bisect -- COMMAND"
    lexer = shlex.shlex(verify, posix=False, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = [";"]
    simple = "=" not in words[0] and not any(word[0] in "();<>|&" for word in words)
    return f"tm bisect -- {verify if simple else typed_commands.joined(['sh', '-c', verify])}"


def quoted(text: str) -> str:
    return valid_text(excerpt(head(text, 600)))


def _suspect_result(privacy: Privacy, suspect: suspects.Suspect) -> SuspectResult:
    return {
        **origin_result(privacy, suspect.snapshot),
        "path": path_text(encode_path(suspect.path)),
        "line": suspect.evidence.line,
        "reasons": [valid_text(excerpt(reason)) for reason in suspect.evidence.reasons],
    }
