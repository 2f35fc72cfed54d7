"""States that no look at the disk has seen."""

from collections.abc import Mapping

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, is_folder
from agent_time_machine.store.recording.writer import Writer

_NEW_FOLDER = Entry(Kind.FOLDER, 0o755)


def with_entries(
    writer: Writer,
    folder: Entry | None,
    entries: Mapping[bytes, Entry | None],
    like: Entry | None = None,
) -> Entry | None:
    """The folder with these entries at these paths in it. A folder that is not empty stays.

    One that has to be made on the way gets the mode of its namesake in `like`.
    """
    trees, own = writer.trees, entries.get(b"", folder)
    below: dict[bytes, dict[bytes, Entry | None]] = {}
    for path, entry in entries.items():
        if path:
            name, *rest = paths.parts(path)
            below.setdefault(name, {})[b"/".join(rest)] = entry
    children = dict(trees.children(folder))
    for name, some in below.items():
        children[name] = with_entries(writer, children.get(name), some, trees.child(like, name))
    if not is_folder(own) and not any(children.values()):
        return own
    model = next(one for one in (own, folder, like, _NEW_FOLDER) if one and is_folder(one))
    return trees.folder(children, model.mode, model.area, model.reason, writer.add)
