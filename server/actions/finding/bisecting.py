"""Proving the culprit on a scratch copy. Only `tm bisect` calls this, and runs the command."""

import os
import shlex
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.finding_models import BisectResult, PlaceResult, TrialResult
from agent_time_machine.resources.origins import origin_result
from agent_time_machine.resources.wording import count
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.finding import recovering
from agent_time_machine.server.actions.finding.installs import install_results
from agent_time_machine.server.operations.requests import StageProven
from agent_time_machine.store.finding import commands, suspects
from agent_time_machine.store.finding.bisecting import Bisection, Finding, OldFailures, RecordedPass
from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.dependencies import DependencyChange
from agent_time_machine.store.finding.failure_context import place_cases
from agent_time_machine.store.finding.scratch import Scratch, scratch_folder
from agent_time_machine.store.finding.taking_out import Removal, Remover, paths_of
from agent_time_machine.store.finding.trials import Runner, Trial, Trials
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.paths import decode_path, some_names
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.platform.system import TEMPORARY_FOLDERS
from agent_time_machine.store.privacy.rule import Privacy

_TESTS_NAMED = 5
_NO_INSTALL_SEEN = (
    " No install is on record since. Look at what is not saved: packages, the environment, a "
    "service, the date, or `.git`, which the copy lacks."
)
_SUMMARIES = {
    "passes": "The command passes on a copy of today's files, so there is nothing to find. If it "
    "fails in the workspace, it is flaky, or it depends on something outside the saved files. "
    "A pipe into `tail` hides a failure too.",
    "flaky": "The command is flaky: it both passed and failed on the same files. No culprit is "
    "named. Bisect with a command that always fails, such as the one test, repeated.",
    "not-testing-the-copy": "The command does not test the copy, so no culprit is named. It may "
    "load the project from an editable install or by an absolute path. Point it at the current "
    "folder, as in `tm bisect -- env PYTHONPATH=src python -m pytest`.",
    "not-in-the-files": "The command passed at {id}, but fails on those same files now, so no "
    "change to a saved file is to blame.",
    "never-passed": "The command passed on none of the states that were tried, so no culprit is "
    "named. The fault may be older than the history, or lie in something that is not saved, such "
    "as a dependency. The copy has no `.git`.",
    "unproven": "The command passes on an earlier state, but no change could be proved to be the "
    "cause, so no culprit is named.",
}


def bisect(
    ctx: Context,
    runner_in: Callable[[Path], Runner],
    *,
    seconds: float,
    command: Sequence[str] = (),
    tell: Callable[[TrialResult], None] = lambda _: None,
    progress: Progress | None = None,
) -> BisectResult:
    """`runner_in` is given the root of the copy, and runs `command` there."""
    warnings = ctx.catch_up()
    workspace = ctx.workspace
    today = resolve(workspace, "last").snapshot
    with scratch_folder(_temporary_folder(ctx)) as folder:
        scratch = Scratch(workspace, today.after, folder)
        scratch.prepare(progress)
        if scratch.left_out:
            warnings.append(
                f"Too large or unreadable, and not in the copy: {some_names(scratch.left_out)}."
            )
        trials = Trials(scratch, runner_in(scratch.root), seconds, lambda one: tell(_trial(one)))
        line = _as_typed(command)
        found, passed, changes = _find(ctx, today, trials, line)

    result: BisectResult = {
        "workspace": ctx.root_text,
        "culprit": None,
        "culprits": [],
        "verdict": found.verdict,
        "summary": _SUMMARIES.get(found.verdict, ""),
        "snapshot": None,
        "places": [],
        "installs": [],
        "runs": len(trials.done),
        "trials": [_trial(each) for each in trials.done],
        "plan": None,
        "diff": "",
        "undo_command": None,
        "warnings": warnings,
    }
    if trials.done[0].exit_status is None:
        warnings.append(
            "Today's files ran out of time, which counted as the failure. See --timeout."
        )
    if aside := sorted(name for name, _ in trials.aside):
        names = ", ".join(map(recovering.quoted, aside[:_TESTS_NAMED]))
        warnings.append(
            f"{count(len(aside), 'test')} failed "
            + ("in every state that was tried" if passed else "as far back as the history goes")
            + ", so a run counted as a pass if nothing else failed: "
            f"{names}{', …' * (len(aside) > _TESTS_NAMED)}."
        )
    named = _installs_to_name(found, changes, old_failures=bool(aside))
    result["installs"] = install_results(ctx, named, line)
    if found.verdict == "found":
        _name_the_culprits(ctx, today, found.culprits, result, old_failures=bool(aside))
        warnings += [
            f"Every run had today's packages. {one['summary']}" for one in result["installs"]
        ]
        return result
    if passed and found.verdict == "not-in-the-files":
        result["summary"] = result["summary"].format(id=passed.snapshot.id)
        result["summary"] += "" if named else _NO_INSTALL_SEEN
    error = trials.done[0].failure.error
    if found.first_seen is not None:
        result["summary"] += f" It was seen to begin failing with {found.first_seen.id}."
    elif found.verdict in ("never-passed", "not-in-the-files") and error and not named:
        said = Privacy(workspace).fingerprints.masked(error)
        result["summary"] += f" In the copy it said: {recovering.quoted(said)}"
    if found.verdict == "unproven" and not named:
        result["summary"] += " Bisect with one test at a time."
    if named:
        result["summary"] += f" Every run had today's packages. {result['installs'][0]['summary']}"
    return result


def _find(
    ctx: Context, today: Snapshot, trials: Trials, command: str
) -> tuple[Finding, RecordedPass | None, Sequence[DependencyChange]]:
    if trials.run("today").outcome == "pass":
        return Finding("passes"), None, ()
    ranking, passed = _ranked(ctx, today, trials, command)
    changes = ranking.dependencies
    try:
        found = Bisection(ctx.workspace, today, trials, ranking, passed).run()
    except OldFailures as old:
        trials.leave_aside(old.tests)
        ranking, passed = _ranked(ctx, today, trials, command)
        found = Bisection(ctx.workspace, today, trials, ranking, passed).run()
    return found, passed, changes


def _ranked(
    ctx: Context, today: Snapshot, trials: Trials, command: str
) -> tuple[suspects.Ranking, RecordedPass | None]:
    workspace, failure = ctx.workspace, trials.done[0].failure
    files = Files(workspace, today.after)
    failing = place_cases(files, failure, decode_path(ctx.path(".")))
    runs = commands.recent_commands(workspace)
    tested = [each.file for each in failing if each.file]
    run = commands.run_that_gave(runs, failure)
    window = commands.window(runs, run, failure, tested)
    if not window.same_command and (same := commands.last_passed(runs, command, ctx.path("."))):
        window = window._replace(passed=same, same_command=True)
    passed = window.passed and workspace.snapshots.get(window.passed.snapshot)
    ranking = suspects.rank(workspace, files, today.after, failing, window)
    return ranking, passed and RecordedPass(passed, window.same_command)


def _as_typed(command: Sequence[str]) -> str:
    is_script = len(command) == 3 and command[0] in ("sh", "bash") and command[1] == "-c"
    return command[2] if is_script else shlex.join(command)


def _installs_to_name(
    found: Finding, changes: Sequence[DependencyChange], *, old_failures: bool
) -> list[DependencyChange]:
    """Those that may explain what the trials could not."""
    suspected = [one for one in changes if one.is_suspect]
    if found.verdict == "not-in-the-files":
        suspected = suspected or [*changes]
    elif found.verdict == "found" and not old_failures:
        # The culprit may only be what uses the package.
        first = found.culprits[0].snapshot
        suspected = [one for one in suspected if one.use and one.time > first.time]
        ids = {one.snapshot.id for one in found.culprits}
        suspected = [one for one in suspected if not (one.snapshot and one.snapshot.id in ids)]
    elif found.verdict not in ("found", "never-passed", "unproven"):
        return []
    return suspected


def _name_the_culprits(
    ctx: Context,
    today: Snapshot,
    culprits: Sequence[Removal],
    result: BisectResult,
    *,
    old_failures: bool,
) -> None:
    workspace, warnings = ctx.workspace, result["warnings"]
    remover, privacy = Remover(workspace, today.after), Privacy(workspace)
    snapshots, chosen = [one.snapshot for one in culprits], []
    for snapshot, pieces, override in culprits:
        taking, going = remover.taking_out(snapshot), set(pieces)
        places: list[PlaceResult] = [
            {"path": path_text(path), "line": line} for path, line in taking.places(pieces)
        ]
        result["culprits"].append({**origin_result(privacy, snapshot), "places": places})
        numbers = [number for number, piece in enumerate(taking.pieces) if piece in going]
        chosen.append((snapshot.id, numbers, override))
    first, request = snapshots[0], StageProven(culprits=chosen, client=ctx.client)
    plan, result["diff"] = recovering.plan_and_diff(
        ctx, request, lambda: taking.patch(remover.without(culprits)), first, warnings
    )
    if resolve(workspace, "last").snapshot.after != today.after:
        warnings.append("Files changed while this ran. Run the command again after the undo.")
    result["culprit"], result["snapshot"] = first.id, origin_result(privacy, first)
    result["places"], result["plan"] = result["culprits"][0]["places"], plan
    apart = ", apart from the tests that always failed" if old_failures else ""
    result["summary"] = _proof(remover, culprits, apart)
    result["summary"] += f" That took {count(result['runs'], 'run')}."
    paths = paths_of(piece for one in culprits for piece in one.pieces)
    staged = plan and plan["approve_command"]
    result["undo_command"] = staged or recovering.undo_command(ctx, today.after, snapshots, paths)


def _proof(remover: Remover, culprits: Sequence[Removal], apart: str) -> str:
    *others, last = (one.snapshot.id for one in culprits)
    going = sum(len(one.pieces) for one in culprits)
    every = sum(len(remover.whole(one.snapshot).pieces) for one in culprits)
    names = f"{', '.join(others)} and {last}" if others else last
    whole, whose = ("them", "their") if others else ("it", "its")
    part = f"{going:,} of {whose} {every:,} parts" if going < every else whole
    proof = f"{names} broke it: today's files fail, and pass without {part}{apart}."
    return proof + " They still fail if any one of these changes stays." * bool(others)


def _temporary_folder(ctx: Context) -> Path:
    for parent in (tempfile.gettempdir(), *TEMPORARY_FOLDERS):
        place = Path(os.path.realpath(parent))
        if not place.is_relative_to(ctx.root) and os.access(place, os.W_OK):
            return place
    raise BadInput(
        "There is no temporary folder outside the workspace to make a copy in.",
        hint="Point TMPDIR at one.",
    )


def _trial(trial: Trial) -> TrialResult:
    return {
        "state": trial.state,
        "outcome": trial.outcome,
        "exit_status": trial.exit_status,
        "seconds": round(trial.seconds, 2),
    }
