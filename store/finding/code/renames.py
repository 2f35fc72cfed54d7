"""Names that the whole project has given up for others, in one edit or over several."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.code.proximity import Graph
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.syntax import nodes
from agent_time_machine.store.syntax.source import Source


class Renames:
    def __init__(
        self, files: Files, graph: Graph, edits: Sequence[tuple[Edit, str]], missed: Collection[str]
    ) -> None:
        """Each edit has its file's name today. `missed` are the names that errors are about."""
        self._files, self._graph, self._edits, self._missed = files, graph, edits, missed
        self.is_complete = cache(self._is_complete)

    def _is_complete(self, old: str, new: str) -> bool:
        """An edit gave a definition the new name, code uses that, and none uses the old one.

        A new name that nothing uses may be a fault: `setUp` and `visit_Call` are found by theirs.
        """
        return (
            old not in self._missed
            and self._graph.is_written(new, 2)
            and not any(_refers_to(source, old) for source in self._graph.sources.values())
            and any(self._redefines(edit, path, old, new) for edit, path in self._edits)
        )

    def _redefines(self, edit: Edit, path: str, old: str, new: str) -> bool:
        if path not in self._graph.sources or new not in self._graph.sources[path].text:
            return False
        before, after = (self._files.version(path, oid) for oid in (edit.before, edit.after))
        return any(
            old in _defined(before, range(*hunk[:2])) and new in _defined(after, range(*hunk[2:]))
            for hunk in edit.hunks
        ) and not _refers_to(before, new)


def _defined(source: Source, lines: range) -> set[str]:
    """With parameters, and members that are assigned to."""
    found = {each.name for each in source.headings_in(lines)}
    for node in source.nodes_in(lines):
        names = [*nodes.bound(node)] if node.type in nodes.PARAMETERS else []
        target = node.child_by_field_name("left") if node.type.startswith("assignment") else None
        names += target.named_children[-1:] if target and target.type in nodes.MEMBERS else []
        found.update(nodes.text_of(name, source.data) for name in names)
    return found


def _refers_to(source: Source, name: str) -> bool:
    """A variable of that name is another thing, and so is a word in a sentence."""
    if not source.is_code or name not in source.text:
        return False
    for node in source.nodes_at(re.compile(rb"\b%s\b" % name.encode())):
        line, text = node.start_point[0], nodes.text_of(node, source.data)
        if node.type in nodes.NAMES:
            is_key = node.parent and node.parent.child_by_field_name("name") == node
            is_member = source.data[node.start_byte - 1 : node.start_byte] == b"."
            if is_member or name not in source.around(line).variables:
                return True
            if is_key and node.parent and node.parent.type == "keyword_argument":
                return True
        elif not node.type.endswith("comment") and " " not in text:
            return True
    return source.tree is None
