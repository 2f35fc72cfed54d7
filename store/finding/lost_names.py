"""The names whose definitions an edit took away, though today's code still uses them."""

import re
from collections.abc import Iterator

from agent_time_machine.store.finding.code.behaviour import Region
from agent_time_machine.store.finding.code.proximity import Proximity
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.finding.placing import PlacedHunk
from agent_time_machine.store.syntax import nodes
from agent_time_machine.store.syntax.source import IMPLIED, Source, references

_MOST_LINES = 200
_ASSIGNED_FIELD = re.compile(r"\b(?:self|this)\.(\w++) *+(?::[^=\n]*+)?=(?!=)")


def lost_names(context: FailureContext, changed: PlacedHunk, region: Region) -> dict[str, float]:
    """Each with how directly the failure leads to a use of it, from 0 to 1."""
    old, now, removed = changed.old, changed.now, set(region.removed)
    if not removed:
        return {}
    lines = range(changed.hunk.old_start, changed.hunk.old_end)[:_MOST_LINES]
    lost = {}
    for name in sorted(removed.intersection(_bound(old, lines, removed))):
        reach = _reach(context, changed.now, name)
        if _is_missed(context, changed, name, reach):
            lost[name] = reach
    for name in sorted(removed.intersection(_ASSIGNED_FIELD.findall("\n".join(changed.was)))):
        if f".{name}" in now.text and name not in _ASSIGNED_FIELD.findall(now.text):
            lost[name] = _reach(context, now, name)
    return lost


def _bound(source: Source, lines: range, among: set[str]) -> Iterator[str]:
    """The functions, types, variables, parameters and imports that these lines make."""
    yield from (heading.name for heading in source.headings_in(lines))
    for node in source.nodes_in(lines):
        if node.type in nodes.NAMES and (name := nodes.text_of(node, source.data)) in among:
            owner = source.around(node.start_point[0])
            if name in owner.variables and owner.start in lines and owner.end <= lines.stop:
                continue  # It went together with its function, and so with every use.
            outer = node.parent
            while outer and outer.type not in nodes.BLOCKS:
                if outer.type.startswith("import"):
                    yield from (each.alias for each in source.imports if each.alias == name)
                elif node in nodes.bound(outer):
                    yield name
                outer = outer.parent


def _is_missed(context: FailureContext, changed: PlacedHunk, name: str, reach: float) -> bool:
    now = changed.now
    functions = [each for each in changed.owners if each.kind == "function"]
    if any(name in each.variables for each in functions):
        return False
    if functions and name not in changed.undefined:
        if any(name in references(each, each.own_lines) for each in functions):
            return True
        if changed.owners[0] in functions and all(map(_is_indented, changed.was)):
            return False
    # What is left of the file's own names, and of the class that held it.
    scopes = {now.module, *changed.owners, *(each.parent for each in changed.owners if each.parent)}
    left = {child.name for scope in scopes for child in scope.children}
    if name in left or any(each.alias == name for each in now.imports):
        return False
    if name in changed.undefined and reach:
        return True
    is_used_here = any(name in each.names for each in now.definitions)
    return is_used_here or bool(reach and not context.graph.defined(name))


def _is_indented(line: str) -> bool:
    return not line[:1].strip()


def _reach(context: FailureContext, source: Source, name: str) -> float:
    each = [reach_of_name(reach, source, name) for reach in context.reaches]
    return sum(each) / (len(each) or 1)


def reach_of_name(reach: Proximity, source: Source, name: str) -> float:
    """Of a name that this file has or had. That other files use their own `os` says nothing."""
    anywhere = max(reach.names.get(name, 0), reach.names.get(IMPLIED + name, 0))
    if not anywhere or name in (each.name for each in source.definitions):
        return anywhere
    users = [each for each in source.definitions[1:] if name in each.names]
    if not users or (name in source.module.names and not _is_imported(source, name)):
        return anywhere
    return max(reach.definitions.get(each, 0) for each in users)


def _is_imported(source: Source, name: str) -> bool:
    return any(name in (each.alias, each.name, each.module) for each in source.imports)
