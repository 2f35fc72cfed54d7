"""Commits, before they are made and after."""

from collections.abc import Iterator

from agent_time_machine.resources.commits import CommitsResult
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.terminal import bold, columns, dim, green, red, warning
from agent_time_machine.server.cli.views.changes import change_lines

_FILES_LISTED = 12


def plan_lines(result: CommitsResult) -> Iterator[str]:
    if result["commits"]:
        yield f"{count(len(result['commits']), 'commit')} {_where(result)}:"
    for number, commit in enumerate(result["commits"], 1):
        origin = " ".join([commit["agent"], *commit["snapshots"][-1:]])
        yield f"{number}. {bold(printable(commit['title']))}  {dim(printable(origin))}".rstrip()
        yield from change_lines(commit["files"], most=_FILES_LISTED if columns() else None)
        for path in commit["untracked"][:_FILES_LISTED]:
            yield f"  {red('untracked')}  {printable(path)}  {dim('stays on disk')}"
        if (more := len(commit["untracked"]) - _FILES_LISTED) > 0:
            yield dim(f"  and {more:,} more that leave git; --json has them all")
    for held in result["held"]:
        yield warning(
            f'"{held["title"]}" is left out. In {", ".join(held["paths"])} it changes lines that '
            f"are not committed, from {', '.join(held['rests_on'])}."
        )
    if result["held"]:
        yield dim("To commit those lines first, in a commit of their own, add --with-others.")
    yield from map(warning, result["warnings"])


def outcome_lines(result: CommitsResult, way_back: str) -> Iterator[str]:
    made = [(commit["id"], commit["title"]) for commit in result["commits"] if commit["id"]]
    yield green(f"Made {count(len(made), 'commit')} {_where(result)}.")
    yield from (f"  {dim(id[:8])} {printable(title)}" for id, title in made)
    if way_back:
        yield dim(f"To take that back: {way_back}")


def _where(result: CommitsResult) -> str:
    return f"on {printable(result['branch'] or 'the detached HEAD')}"
