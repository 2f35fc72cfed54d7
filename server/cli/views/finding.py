"""What search, blame, recover and bisect found."""

from itertools import groupby

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.finding_models import BlameResult, OriginResult, SearchResult
from agent_time_machine.resources.finding_text import code
from agent_time_machine.resources.origins import what, who
from agent_time_machine.resources.wording import ago
from agent_time_machine.server.cli.terminal import clip, cyan, dim, green, ident, red, table

_LONGEST_CAUSE = 60
_SIGNS = {"added": green("+"), "removed": red("-")}


def origin_cells(origin: OriginResult) -> list[str]:
    prompt = origin["prompt"]
    return [
        ident(origin["id"]),
        cyan(printable(who(origin))),
        clip(printable(what(origin)), _LONGEST_CAUSE),
        f'"{clip(printable(prompt), _LONGEST_CAUSE)}"' if prompt else "",
        dim(ago(origin["time"])),
    ]


def origin_line(origin: OriginResult) -> str:
    return "  ".join(filter(None, origin_cells(origin)))


def search_lines(result: SearchResult) -> list[str]:
    lines = []
    for _, group in groupby(result["matches"], key=lambda match: match["id"]):
        matches = list(group)
        rows = [
            [f"{_SIGNS[m['change']]} {printable(m['path'])}:{m['line']}", code(m["text"].strip())]
            for m in matches
        ]
        lines += [origin_line(matches[0]), *table(rows, indent="  ")]
    if result["mentions"]:
        lines += [""] * bool(lines)
        lines += table(
            [
                ident(each["id"]) if each["id"] else dim("no change"),
                cyan(printable(each["agent"])),
                dim(each["where"]),
                f"{printable(each['text'])}  {dim(ago(each['time']))}",
            ]
            for each in result["mentions"]
        )
    return lines or ["Nothing matches."]


def blame_lines(result: BlameResult) -> list[str]:
    if not result["lines"]:
        return [f"{printable(result['path'])} is empty."]
    digits = len(str(result["lines"][-1]["line"]))
    lines = [
        f"{ident(each['id']) if each['id'] else dim('(pruned)')}  "
        f"{dim(str(each['line']).rjust(digits))}  {code(each['text'])}".rstrip()
        for each in result["lines"]
    ]
    return [*lines, "", *map(origin_line, result["snapshots"])]
