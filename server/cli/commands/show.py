import click

from agent_time_machine.resources import timeline
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import ShowResult
from agent_time_machine.resources.wording import ago, moment
from agent_time_machine.server.actions.history import diffs, showing
from agent_time_machine.server.cli.arguments import refuse_path
from agent_time_machine.server.cli.completing import complete_id, complete_path
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import (
    columns,
    dim,
    folder,
    ident,
    red,
    say,
    table,
    yellow,
)
from agent_time_machine.server.cli.views.changes import change_lines
from agent_time_machine.server.cli.views.gaps import unsaved_lines
from agent_time_machine.server.cli.views.patch import write_content, write_patch

_EVERY_PATH = 10**9
_PATHS_IN_A_TERMINAL = 60


@tm_command("show", examples=["tm show last -p", "tm show k7qm^ src/cart.py > cart.before.py"])
@click.argument("id", shell_complete=complete_id)
@click.argument("path", required=False, shell_complete=complete_path)
@click.option("-p", "--patch", is_flag=True, help="Add the patch. With PATH, only that path's.")
def command(tm: Invocation, id: str, path: str | None, patch: bool) -> None:
    """Show one snapshot's cause and changes, or a file as it was.

    A pipe gets a file's exact bytes. Under --json they are in `base64`, and also in `text` if
    they are UTF-8.
    """
    refuse_path(tm, id, "show ID PATH")
    if path is not None and not patch:
        _show_file(tm, id, path)
        return
    paths = () if path is None else (path,)
    shown = showing.show(tm.ctx, id, patch=patch and tm.json and not paths, max_changes=_EVERY_PATH)
    if tm.json:
        if paths:
            shown["patch"] = diffs.diff(tm.ctx, shown["id"], paths=paths, own=True)["patch"]
        tm.report(shown)
        return
    # Asked for first, so that a bad path fails before anything is printed.
    own = diffs.streamed(tm.ctx, shown["id"], paths=paths, own=True) if patch else None
    tm.report(shown, _lines(shown))
    if own is not None:
        say("")
        write_patch(own.chunks)
        tm.warn(own.warnings)


def _show_file(tm: Invocation, id: str, path: str) -> None:
    if not tm.json:
        write_content(*showing.file_stream(tm.ctx, id, path))
        return
    from base64 import b64encode

    content = showing.file_bytes(tm.ctx, id, path, for_model=False)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = None
    tm.report({"size": len(content), "text": text, "base64": b64encode(content).decode()})


def _lines(shown: ShowResult) -> list[str]:
    status, who = shown["exit_status"], shown["subagent"]
    facts = {
        "time": f"{moment(shown['time'])} ({ago(shown['time'])})",
        "label": "\n".join(shown["labels"]),
        "what": shown["title"],
        "agent": shown["agent"],
        "session": shown["session"],
        "subagent": f"{who['name'] or ''} {who['id']}".lstrip() if who else None,
        "prompt": shown["prompt"],
        "tool": shown["tool"],
        "command": shown["command"],
        "exit status": None if status is None else str(status),
        "result": shown["verdict"] if shown["is_check"] or shown["verdict"] == "failed" else None,
        "git": shown["divider"] or f"{shown['branch'] or ''} {(shown['head'] or '')[:10]}".strip(),
        "takes back": " ".join(shown["undoes"]),
    }
    rows = [
        [dim("" if number else name), printable(line)]
        for name, value in facts.items()
        for number, line in enumerate(value.rstrip("\n").split("\n") if value else ())
    ]
    rows += [[dim("also wrote"), folder(root)] for root in shown["elsewhere"]]
    rows += [[yellow("not covered"), printable(words)] for words in shown["not_covered"]]
    title = "  ".join([ident(shown["id"]), shown["cause"], *map(yellow, timeline.cautions(shown))])
    lines = [title, *table(rows, indent="  "), ""]
    if shown["mass_deletion"]:
        lines.append(red(f"! {printable(timeline.deletion(shown))}"))
    most = _PATHS_IN_A_TERMINAL if columns() else None
    changes = [*shown["changes"], *shown["changes_elsewhere"]]
    lines += change_lines(changes, most=most) or ["  No files changed."]
    unsaved = unsaved_lines(shown, most)
    return [*lines, "", *unsaved] if unsaved else lines
