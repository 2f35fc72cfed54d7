"""What the recorded commands say: which failed last, and since when it has been failing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agent_time_machine.store.finding import failures
from agent_time_machine.store.finding.failures import Failure
from agent_time_machine.store.ledger.queries import RunQuery
from agent_time_machine.store.model.timeline import Run, Shell, Verdict
from agent_time_machine.store.shell.verdicts import read_call, read_command, verdict_of
from agent_time_machine.store.workspace import Workspace

_MOST_RUNS = 300
# Options that change how a command's output is shown, and not what it runs.
_DISPLAY_OPTIONS = re.compile(r" (?:-[qvxs]{1,3}|--tb=\w+|--color\S*|--no-header)(?= |$)")
_ADDRESS = re.compile(r"0x[0-9a-f]++|pytest-\d++|/tmp\w++")
_FILTERS = "tail|head|cat|e?grep|rg|Select-Object|select|Select-String|Out-String"
_FILTERS_WORD = r"""(?:[^\s|&;<>()'"`\\]|'[^']*+'|"(?:\\.|[^"\\])*+")++"""
_TRAILING_PIPE = re.compile(rf"(?: 2>&1)?(?: ?\| ?(?:{_FILTERS})(?: {_FILTERS_WORD})*+)*+$")


class Window(NamedTuple):
    """Times between which the failure came in."""

    passed: Run | None = None
    # It was the very command that fails, and not just one that ran tests.
    same_command: bool = False
    failed: Run | None = None
    # The newest run that failed in this way, and the same command's passing after it.
    last_failed: Run | None = None
    passed_since: Run | None = None


def recent_commands(workspace: Workspace, session: str | None = None) -> list[Run]:
    """Newest first."""
    query = RunQuery(session=session, is_open=False, has_command=True)
    return workspace.runs.where(query, _MOST_RUNS)


def last_failed(runs: Sequence[Run]) -> Run | None:
    """The newest failure that has not passed since. A `grep` that found nothing is none."""
    others: dict[object, list[Run]] = {}
    unread = None
    for run in runs:
        since = others.setdefault(_identity(run), [])
        if not _failed(run):
            since.append(run)
        elif not re.match(r"tm\s", run.call.command) and not any(_passed(s) for s in since):
            cases = failures.parse(run.output).cases
            if read_call(run.call).tests or any(case.frames for case in cases):
                return run
            unread = unread or (run if cases else None)
    return unread


def last_passed(runs: Sequence[Run], command: str, folder: bytes) -> Run | None:
    """The newest run of this command that passed, however its words were quoted."""

    def words(line: str) -> list[str]:
        return _essence(line).replace("'", "").replace('"', "").split()

    same = (
        run for run in runs if run.call.cwd == folder and words(run.call.command) == words(command)
    )
    return next(filter(_passed, same), None)


def run_that_gave(runs: Sequence[Run], failure: Failure) -> Run | None:
    """The recorded command whose output this is."""
    failed = [run for run in runs if run.output][:20]
    return next((run for run in failed if _fails_alike(run, failure)), None)


def window(
    runs: Sequence[Run],
    failing: Run | None,
    failure: Failure,
    test_files: Sequence[str],
) -> Window:
    first_failure = failing if failing and _fails_alike(failing, failure, closely=True) else None
    other_pass = passed_since = None
    if last := first_failure:
        since = (run for run in runs if run.seq > last.seq and _identity(run) == _identity(last))
        passed_since = next(filter(_passed, since), None)
    for run in runs:
        if failing is not None and run.seq >= failing.seq:
            continue
        if failing is not None and _identity(run) == _identity(failing):
            if _passed(run):
                return Window(run, True, first_failure, last, passed_since)
            if _failed(run) and other_pass is None and _fails_alike(run, failure, closely=True):
                first_failure = run
        elif other_pass is None and _covers(run, test_files) and read_call(run.call).tests:
            other_pass = run if _passed(run) else None
    return Window(other_pass, False, first_failure, last, passed_since)


def without_pipe(command: str) -> str:
    """Without the `| tail` that hides its exit status, or the `| grep FAILED` that inverts it."""
    return _TRAILING_PIPE.sub("", command.strip())


def tells_by_its_status(command: str, shell: Shell) -> bool:
    """Whether it exits with 0 only if its tests pass. `pytest; echo done` does not."""
    status = read_command(command, shell).status
    return not (status.hidden or status.from_search)


def _passed(run: Run) -> bool:
    return verdict_of(run) is Verdict.PASSED


def _failed(run: Run) -> bool:
    return verdict_of(run) is Verdict.FAILED


def _identity(run: Run) -> tuple[str, bytes]:
    return _essence(run.call.command), run.call.cwd


def _essence(command: str) -> str:
    return _DISPLAY_OPTIONS.sub("", without_pipe(" ".join(command.split())))


def _fails_alike(run: Run, failure: Failure, *, closely: bool = False) -> bool:
    """An old fault may have broken the same test, and only the error tells them apart."""
    own = failures.parse(run.output)
    if failure.tests and own.tests:
        errors = {case.name: case.error for case in own.cases if case.name}
        shared = [case for case in failure.cases if case.name in errors]
        return any(not closely or _errors_alike(case.error, errors[case.name]) for case in shared)
    return bool(failure.error) and failure.error in (own.error, *(c.error for c in own.cases))


def _errors_alike(one: str, other: str) -> bool:
    """A summary may have cut one short, or left it out."""
    one, other = (_ADDRESS.sub("", error).removesuffix("...") for error in (one, other))
    return one.startswith(other) or other.startswith(one)


def _covers(run: Run, test_files: Sequence[str]) -> bool:
    """Whether it seems to have run these tests: it names them, or singles out nothing."""
    words = _identity(run)[0].split()[1:]
    if any(word in ("-k", "-t", "-run", "--grep") or "::" in word for word in words):
        return False
    chosen = [word.strip("./'\"") for word in words if re.search(r"/|\.\w+$", word)]
    return not chosen or any(name in path for name in chosen for path in test_files)
