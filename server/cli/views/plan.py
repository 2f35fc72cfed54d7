"""A plan before it is applied, and its outcome afterwards."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.results import MASS_DELETION
from agent_time_machine.resources.text import gap_reason, partly_written, still_to_install
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.terminal import (
    bold,
    cyan,
    dim,
    folder,
    green,
    red,
    table,
    warning,
    yellow,
)
from agent_time_machine.server.cli.views.hunks import clash_lines, hunk_list
from agent_time_machine.store.model.plans import StepNote

if TYPE_CHECKING:
    from agent_time_machine.resources.models import (
        ConflictResult,
        GapResult,
        PlanResult,
        StepResult,
    )

_ROWS = 16
_VERBS = {
    "create": green("bring back"),
    "overwrite": cyan("put back"),
    "merge": cyan("merge"),
    "chmod": cyan("set mode"),
    "delete": red("delete"),
}

_REPLAY_VERBS = _VERBS | {"create": green("create"), "overwrite": cyan("write")}


class Group(NamedTuple):
    """Steps of one kind that share a line: one path, or all of those in a folder."""

    name: str
    steps: list[StepResult]


def has_steps(plan: PlanResult) -> bool:
    return bool(plan["write_count"] or plan["delete_count"])


def falls_short(plan: PlanResult) -> bool:
    return bool(plan["conflict_count"] or plan["gap_count"])


def fold(plan: PlanResult, rows: int = _ROWS) -> list[Group]:
    """The steps in as much detail as fits in about `rows` lines."""
    git = _of_git(plan)
    return _folded(_files([*plan["writes"], *plan["deletes"]]), rows) + [Group(".git", git)] * bool(
        git
    )


def _of_git(plan: PlanResult) -> list[StepResult]:
    return [step for step in (*plan["writes"], *plan["deletes"]) if step["kind"] == "git"]


def _files(steps: Sequence[StepResult]) -> list[StepResult]:
    return [step for step in steps if step["kind"] != "git"]


def _deletions(steps: Sequence[StepResult]) -> list[Group]:
    """Each has its own line, except in an ignored folder that goes whole, such as `build/`."""
    parents = {step["path"].rpartition("/")[0] for step in steps}
    whole = {step["path"] for step in steps if step["kind"] == "folder" and step["ignored"]}
    whole -= {up for step in steps if not step["ignored"] for up in _folders_to(step["path"])}
    found: dict[tuple[str, str], list[StepResult]] = {}
    for step in steps:
        path, is_folder = step["path"], step["kind"] == "folder"
        top = next((up for up in _folders_to(path) if up in whole), None)
        if top or not (is_folder and path in parents):
            name = f"{top}/" if top else path + "/" * is_folder
            found.setdefault((name, step["note"] or ""), []).append(step)
    return [
        Group(name, members)
        for (name, _), members in sorted(found.items())
        if any(step["path"] not in parents for step in members)
    ]


def _folders_to(path: str) -> Iterator[str]:
    """For "a/b/c": "a", "a/b" and the path itself."""
    return accumulate(path.split("/"), "{}/{}".format)


def _folded(steps: Sequence[StepResult], rows: int) -> list[Group]:
    groups = _grouped(steps, 1)
    for depth in range(2, 2 + max((step["path"].count("/") for step in steps), default=0)):
        finer = _grouped(steps, depth)
        if len(finer) > max(rows, len(groups)):
            break
        groups = finer
    return groups


def _grouped(steps: Sequence[StepResult], depth: int) -> list[Group]:
    # A folder that comes or goes with its files needs no line of its own.
    parents = {(step["action"], step["path"].rpartition("/")[0]) for step in steps}
    found: dict[tuple[str, str, str], list[StepResult]] = {}
    for step in steps:
        parts = (step["path"] + "/" * (step["kind"] == "folder")).split("/")
        name = "/".join(parts[:depth]) + "/" * (len(parts) > depth)
        found.setdefault((step["action"], name, step["note"] or ""), []).append(step)
    order = list(_VERBS)
    groups = []
    for (action, name, _), members in sorted(
        found.items(), key=lambda item: (order.index(item[0][0]), item[0][1:])
    ):
        leaves = [each for each in members if (action, each["path"]) not in parents]
        if len(leaves) == 1:
            name = leaves[0]["path"] + "/" * (leaves[0]["kind"] == "folder")
        elif leaves:  # The nearest folder, so that two groups in one parent do not read alike.
            name = posixpath.commonpath([each["path"] for each in leaves]) + "/"
        if leaves:
            groups.append(Group("./" if name == "/" else name, members))
    return groups


def group_row(group: Group, *, noted: bool = True, verbs: Mapping[str, str] = _VERBS) -> list[str]:
    first = group.steps[0]
    if first["kind"] == "git" and len(group.steps) > 1:
        return [_VERBS["overwrite"], group.name, f"{len(group.steps):,} changes, all or none"]
    files = [step for step in group.steps if step["kind"] != "folder"]
    remarks = []
    if group.name.endswith("/") and files:
        remarks.append(count(len(files), "file"))
    if ignored := sum(step["ignored"] for step in files):
        remarks.append(dim("ignored" if ignored == len(files) else f"{ignored:,} ignored"))
    if first["note"] and (noted or first["note"] != StepNote.CHANGED_DURING):
        remarks.append(yellow(printable(first["note"])))
    return [verbs[first["action"]], printable(group.name), ", ".join(remarks)]


def plan_lines(plan: PlanResult, *, elsewhere: bool = False) -> list[str]:
    lines = [bold(printable(plan["title"]))]
    if plan["destination"]:
        lines[0] += f"  into {folder(plan['destination'])}"
    elif elsewhere:
        lines[0] += f"  in {folder(plan['workspace'])}"
    plan = _with_far_paths_spelt_out(plan)
    rows: list[list[str]] = []
    groups = [*_folded(_files(plan["writes"]), _ROWS), *_deletions(_files(plan["deletes"]))]
    files = [step for group in groups for step in group.steps if step["kind"] != "folder"]
    unnamed = sum(step["note"] == StepNote.CHANGED_DURING for step in files)
    verbs = _REPLAY_VERBS if plan.get("is_replay") else _VERBS
    for action, verb in verbs.items():
        alike = [group for group in groups if group.steps[0]["action"] == action]
        # When some must go unnamed, it should not be those that carry a note.
        alike.sort(key=lambda group: not group.steps[0]["note"])
        shown = len(alike) if len(alike) <= _ROWS or action == "delete" else _ROWS - 1
        rows += [
            group_row(group, noted=unnamed < len(files), verbs=verbs) for group in alike[:shown]
        ]
        if rest := [step for group in alike[shown:] for step in group.steps]:
            rows.append([verb, dim(f"and {_amount(rest)} more")])
    rows += [group_row(Group(step["path"], [step])) for step in _of_git(plan)]
    rows += _obstacle_rows(plan["conflicts"], plan["gaps"])
    hunks = hunk_list(plan["hunks"], is_replay=plan.get("is_replay", False))
    lines += [*table(rows, indent="  "), *hunks, *clash_lines(plan["conflicts"])]
    if unnamed:
        which = (
            f'those marked "{StepNote.CHANGED_DURING}"' if unnamed < len(files) else "these files"
        )
        lines.append(
            yellow(f"The command did not name {which}: if you saved one meanwhile, that goes too.")
        )
    doomed = sum(step["kind"] != "folder" for step in _files(plan["deletes"]))
    if doomed >= MASS_DELETION:
        lines.append(red(f"! This deletes {doomed:,} files. They are saved first."))
    return [*lines, *map(warning, plan["warnings"])]


def _with_far_paths_spelt_out(plan: PlanResult) -> PlanResult:
    """`../B/lib.py` reads well, and `../../../home/me/.zshrc` reads better as `~/.zshrc`."""

    def spelt(item: Any) -> Any:
        if not item["path"].startswith("../../"):
            return item
        return item | {"path": folder(posixpath.normpath(f"{plan['workspace']}/{item['path']}"))}

    lists: Any = plan.copy()
    for name in ("writes", "deletes", "conflicts", "gaps", "hunks"):
        lists[name] = [*map(spelt, lists[name])]
    return cast("PlanResult", lists)


def _obstacle_rows(
    conflicts: Sequence[ConflictResult], gaps: Sequence[GapResult]
) -> list[list[str]]:
    rows = []
    for verb, obstacles in (
        ("conflict", [(each["path"], printable(each["reason"])) for each in conflicts]),
        ("cannot", [(each["path"], printable(gap_reason(each))) for each in gaps]),
    ):
        rows += [[yellow(verb), printable(path or "./"), why] for path, why in obstacles[:_ROWS]]
        if len(obstacles) > _ROWS:
            rows.append([yellow(verb), dim(f"and {len(obstacles) - _ROWS:,} more")])
    return rows


def surprise_lines(previewed: PlanResult, applied: PlanResult) -> list[str]:
    """What came up only while the plan was being applied."""
    previewed, applied = map(_with_far_paths_spelt_out, (previewed, applied))
    conflicts = {each["path"] for each in previewed["conflicts"]}
    gaps = {each["path"] for each in previewed["gaps"]}
    rows = _obstacle_rows(
        [each for each in applied["conflicts"] if each["path"] not in conflicts],
        [each for each in applied["gaps"] if each["path"] not in gaps],
    )
    fresh = [text for text in applied["warnings"] if text not in previewed["warnings"]]
    return [*table(rows, indent="  "), *map(warning, fresh)]


def outcome_lines(plan: PlanResult, way_back: str = "") -> list[str]:
    missed = plan["conflict_count"] + plan["gap_count"]
    partly = len(partly_written(plan))
    fates = [f"{count(partly, 'file still has', 'files still have')} a conflict"] * bool(partly)
    if untouched := plan["conflict_count"] - partly:
        fates.append(f"{count(untouched, 'file was', 'files were')} left alone")
    if plan["gap_count"]:
        fates.append(f"{count(plan['gap_count'], 'unsaved file')} could not be put back")
    left = ", and ".join(fates)
    if not has_steps(plan):
        lines = [f"Nothing was written; {left}." if missed else "Nothing to do."]
    else:
        writes, deletes = _files(plan["writes"]), _files(plan["deletes"])
        written = "written" if plan.get("is_replay") else "put back"
        done = [f"{_amount(writes)} {written}"] if writes else []
        done += [f"{_amount(deletes)} deleted"] if deletes else []
        if _of_git(plan):
            done.append(f"{'g' if done else 'G'}it's own state put back")
        line = f"{', '.join(done)} and checked" + (f"; {left}." if missed else ".")
        if way_back and not plan["destination"]:
            line += f" Changed your mind: {bold(printable(way_back))}"
        lines = [line]
        if installs := still_to_install(plan):
            lines.append(yellow(printable(installs)))
    return lines


def _amount(steps: Sequence[StepResult]) -> str:
    kinds = Counter(step["kind"] for step in steps)
    files = len(steps) - kinds["folder"]
    return count(files, "file") if files else count(len(steps), "folder")
