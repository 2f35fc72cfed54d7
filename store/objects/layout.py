"""How one folder is encoded as git trees.

A folder is up to four trees at the same place under `files/`, `ignored/`, `sealed/` and `meta/`.
The last holds a JSON blob of notes for what a git tree cannot say: exact modes, gaps, and names
known to be absent. A folder with nothing to note has no blob, so a change costs only its path.
A large file stands there as a tree of chunks, and its note tells it from a folder.
"""

import json
import operator
import re
from binascii import hexlify, unhexlify
from collections.abc import Callable
from stat import S_IFDIR, S_IFLNK
from typing import Any

from dulwich.errors import ObjectFormatException
from dulwich.objects import parse_tree, serialize_tree, sorted_tree_items

from agent_time_machine.store.model.entries import (
    Area,
    Entry,
    Kind,
    Reason,
    chunked_id,
    is_chunked,
    split_chunked,
)
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.objects.database import BLOB, TREE

# None marks a name that is known to be absent from a folder that was not listed whole.
Children = dict[bytes, Entry | None]
Read = Callable[[bytes], bytes]
Add = Callable[[int, bytes], bytes]
# A git tree as dulwich takes it: each name's mode, and its id in hex.
_Rows = dict[bytes, tuple[int, Any]]

NO_TREE = bytes(20)
_AREAS = (Area.FILES, Area.IGNORED, Area.SEALED)
_SLOT = {area: slot for slot, area in enumerate(_AREAS)}
_META = 3
_TOPS = (b"files", b"ignored", b"sealed", b"meta")
_ROOT_NOTES = b"root"
_ESCAPED = b"%tm%"  # Alone, it names the notes; as a prefix, a name that git would reject.
HIDDEN_ON_HFS = lazy_pattern(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
# fsck rejects every spelling of .git, and judges the contents of the other two.
_REJECTED = lazy_pattern(
    rb"^%tm%|\\|^\.git(?:modules|attributes)?(?:[ .:\x80-\xff]|$)|^(?:g[^~]{0,5})?~\d|"
    + HIDDEN_ON_HFS.pattern,
    re.IGNORECASE,
)
_ODD_BYTE = lazy_pattern(rb"[^\w.-]")
_PERCENT = lazy_pattern(rb"%([0-9a-f]{2})")
_PLAIN, _EXECUTABLE = 0o100644, 0o100755
_MODES = {_PLAIN: (Kind.FILE, 0o644), _EXECUTABLE: (Kind.FILE, 0o755), S_IFLNK: (Kind.LINK, 0)}

_MAY_BE_REJECTED = lazy_pattern(rb"[%\\~\x80-\xff]|/\.[gG][iI][tT](?!ignore/)")
_SHAPE = operator.itemgetter(0, 1, 3, 4, 5)
_PLAIN_FILES = {(*_MODES[mode], Area.FILES, None, ""): mode for mode in _MODES}
_PLAIN_FOLDER = (Kind.FOLDER, 0o755, Area.FILES, None, "")
_NO_OTHER_TREES = NO_TREE * 3
_BAD_NOTES = (LookupError, ValueError, TypeError, AttributeError, OverflowError)


def escape(name: bytes) -> bytes:
    if _REJECTED.search(name):
        return _ESCAPED + _ODD_BYTE.sub(lambda match: b"%%%02x" % match[0][0], name)
    return name


def unescape(name: bytes) -> bytes:
    if name.startswith(_ESCAPED):
        return _PERCENT.sub(lambda match: bytes([int(match[1], 16)]), name[len(_ESCAPED) :])
    return name


def tree_rows(data: bytes) -> list[tuple[int, bytes, bytes]]:
    """The mode, name and id of each entry in a raw git tree."""
    try:
        return [(mode, name, unhexlify(oid)) for name, mode, oid in parse_tree(data, 20)]
    except (ObjectFormatException, ValueError) as error:
        raise _malformed() from error


def _tree(rows: _Rows) -> bytes:
    return b"".join(serialize_tree(sorted_tree_items(rows, False)))


def encode_folder(children: Children, area: Area, add: Add) -> bytes:
    """Store a folder, and return its handle: the four tree ids."""
    rows: list[_Rows] = [{}, {}, {}, {}]
    notes = {}
    ordinary, plain = rows[0], not _MAY_BE_REJECTED.search(b"/".join([b"", *children]))
    for name, entry in children.items():
        # Nearly every entry is one of these two, and every change encodes its folders whole.
        if entry is not None and (plain or not _REJECTED.search(name)):
            shape, oid = _SHAPE(entry), entry.oid
            if len(oid) == 20 and (mode := _PLAIN_FILES.get(shape)):
                ordinary[name] = mode, hexlify(oid)
                continue
            if shape == _PLAIN_FOLDER and oid.endswith(_NO_OTHER_TREES):
                ordinary[name] = S_IFDIR, hexlify(oid[:20])
                continue
        if note := _note(entry):
            notes[decode_path(name)] = note
        if entry is None or entry.kind is Kind.GAP:
            continue
        name = escape(name)
        if entry.kind is Kind.FOLDER:
            for slot, oid in _trees_of(entry.oid):
                rows[slot][name] = S_IFDIR, hexlify(oid)
        elif is_chunked(entry.oid):
            rows[_SLOT[entry.area]][name] = S_IFDIR, hexlify(split_chunked(entry.oid)[0])
        else:
            rows[_SLOT[entry.area]][name] = _mode(entry), hexlify(entry.oid)
    if notes:
        rows[_META][_ESCAPED] = _PLAIN, hexlify(_add_notes(notes, add))
    own = _SLOT[area]
    return b"".join(
        [add(TREE, _tree(some)) if some or n == own else NO_TREE for n, some in enumerate(rows)]
    )


def patch_folder(
    handle: bytes, old: Children, changes: Children, read: Read, add: Add
) -> bytes | None:
    """As `encode_folder`, at the cost of the changes, if they alter only ids in `files/`."""
    swaps = []
    for name, new in changes.items():
        was = old.get(name)
        if was == new:
            continue
        if not was or not new or _SHAPE(was) != _SHAPE(new) or was.oid[20:] != new.oid[20:]:
            return None
        if new.area is not Area.FILES or new.kind is Kind.GAP or is_chunked(new.oid):
            return None
        key, mode = escape(name), _mode(new)
        swaps.append([_tree({key: (mode, hexlify(one.oid[:20]))}) for one in (was, new)])
    tree = read(handle[:20])
    for row, new_row in swaps:
        if tree.count(row) != 1:  # It is also the end of a longer name's row.
            return None
        tree = tree.replace(row, new_row)
    return add(TREE, tree) + handle[20:]


def decode_folder(handle: bytes, read: Read) -> Children:
    children: Children = {}
    folders: dict[bytes, list[bytes]] = {}
    notes = {}
    try:
        for slot, tree in _trees_of(handle):
            for mode, name, oid in tree_rows(read(tree)):
                if mode == S_IFDIR:
                    folders.setdefault(unescape(name), [NO_TREE] * 4)[slot] = oid
                elif slot == _META:
                    notes = json.loads(read(oid))
                else:
                    kind, bits = _MODES[mode]
                    children[unescape(name)] = Entry(kind, bits, oid, _AREAS[slot])
        for name, trees in folders.items():
            children[name] = folder_entry(b"".join(trees))
        for text, note in notes.items():
            name = encode_path(text)
            children[name] = _noted(children.get(name), note)
    except _BAD_NOTES as error:
        raise _malformed() from error
    # A store can come from elsewhere, and no name in it may lead out of its folder.
    names = b"".join(children)
    if b"/" in names or b"\0" in names or not children.keys().isdisjoint((b"", b".", b"..")):
        raise _malformed()
    return children


def encode_state(root: Entry | None, add: Add) -> bytes:
    """Store the tree that a commit points at."""
    rows: _Rows = {}
    if root is not None and root.kind is Kind.FOLDER:
        rows = {_TOPS[slot]: (S_IFDIR, hexlify(oid)) for slot, oid in _trees_of(root.oid)}
    if note := _note(root):
        rows[_ROOT_NOTES] = _PLAIN, hexlify(_add_notes(note, add))
    return add(TREE, _tree(rows))


def decode_state(state: bytes, read: Read) -> Entry | None:
    tops = {name: oid for _, name, oid in tree_rows(read(state))}
    root = folder_entry(b"".join(tops.get(top, NO_TREE) for top in _TOPS))
    try:
        return _noted(root, json.loads(read(tops[_ROOT_NOTES]))) if _ROOT_NOTES in tops else root
    except _BAD_NOTES as error:
        raise _malformed() from error


def folder_entry(handle: bytes, mode: int = 0o755, reason: Reason | None = None) -> Entry:
    area = Area.IGNORED if handle.startswith(NO_TREE) else Area.FILES
    return Entry(Kind.FOLDER, mode, handle, area, reason)


def git_mode(entry: Entry) -> bytes:
    return b"%o" % _mode(entry)


def _mode(entry: Entry) -> int:
    if entry.kind is Kind.FILE:
        return _EXECUTABLE if entry.mode & 0o100 else _PLAIN
    return S_IFLNK if entry.kind is Kind.LINK else S_IFDIR


def _trees_of(handle: bytes) -> list[tuple[int, bytes]]:
    trees = (handle[:20], handle[20:40], handle[40:60], handle[60:])
    return [(slot, oid) for slot, oid in enumerate(trees) if oid != NO_TREE]


def _add_notes(notes: dict[str, Any], add: Add) -> bytes:
    return add(BLOB, json.dumps(notes, sort_keys=True, separators=(",", ":")).encode())


def _note(entry: Entry | None) -> dict[str, Any] | None:
    if entry is None:
        return {"absent": True}
    kind, mode, _, area, reason, mark = entry
    if is_chunked(entry.oid):
        return {"chunked": split_chunked(entry.oid)[1], "mode": f"{mode:o}"}
    usual = mode == 0o755 or (mode == 0o644 and kind is Kind.FILE) or kind is Kind.LINK
    if usual and not reason and not mark:
        return None
    note: dict[str, Any] = {"mark": mark} if mark else {}
    if kind is Kind.GAP:
        return note | {"gap": reason} | ({"ignored": True} if area is Area.IGNORED else {})
    if reason:
        note["rest"] = reason
    if not usual:
        note["mode"] = f"{mode:o}"
    return note


def _noted(entry: Entry | None, note: dict[str, Any]) -> Entry | None:
    mark = str(note.get("mark", ""))
    if "gap" in note:
        area = Area.IGNORED if note.get("ignored") else Area.FILES
        return Entry(Kind.GAP, area=area, reason=Reason(note["gap"]), mark=mark)
    if entry is None or "absent" in note:
        return None
    if "chunked" in note:
        ((slot, tree),) = _trees_of(entry.oid)
        entry = Entry(Kind.FILE, 0o644, chunked_id(tree, note["chunked"]), _AREAS[slot])
    return entry._replace(
        mode=int(note["mode"], 8) & 0o7777 if "mode" in note else entry.mode,
        reason=Reason(note["rest"]) if "rest" in note else None,
        mark=mark,
    )


def _malformed() -> Damaged:
    return Damaged(
        "A folder in the store is not one that this program wrote.",
        hint=Hint.SEE_WHO_HOLDS(),
    )
