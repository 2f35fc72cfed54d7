"""One model of change: undo, redo, recover, bisect, blame, and a prompt's diff and commit use it.

A merge tool sees three versions of a file. We have every step in between, so an edit is carried
through them one at a time, and each step is simple to cross:

    step   did                    the file                  the undo of step 1, carried
    1      the call to undo       a.py  tax(net, 0.5)       a.py:7  0.5 -> 0.2
    2      renames a variable     a.py  tax(price, 0.5)     a.py:7  tax(price, 0.2)
    3, 4   stash, then pop        a.py  tax(price, 0.5)     skipped: the same content again
    5      moves the function     b.py  tax(price, 0.5)     b.py:31
    6      edits the number       b.py  tax(price, 0.6)     a conflict, caused by step 6

Everything here is a pure function of `Step`s and of the content that `Blobs` reads:

    blobs = Blobs(objects.read)
    steps = [Step("1", {b"a.py": (before, after)}), ...]      # oldest first, up to today
    did, since = total(steps, {"1"}, blobs)                   # one call, or a turn's calls
    carried = carry(did.inverse().select(ids=[...]), since)   # clean, conflicts, gone
    resolve(carried, blobs, OnConflict.LEAVE).files           # what to write

    blame(b"b.py", oid, [31], Lineage(steps, blobs).reversed())  # {31: Origin("6", ...)}

Steps must leave nothing out. Where history was pruned, put in one whose id is None.

A patch crosses a step if its own lines still say the same, apart from layout and renamed names.
Two edits to one line are a conflict, even in different words: a wrong merge is worse than a
refusal. Modes, folders and content that was never saved are the caller's business.

    blobs, tokens              content, and its tokens
    moves, renames, identity   what moved, what got another name, and which file is which
    correspondence, lineage    where each line is after a step; which steps count
    deltas, summing, passing   what one step did, and several
    interleaving               two sides' new lines at one place
    splitting                  an undo of several calls, as two steps
    patches, placing, renaming, restyling, entangling, crossing, checks, carrying
                               a hunk's way to today
    mentions                   which hunk uses what another defines
    tying, resolving, blaming, rebasing, presence
                               what callers ask for
"""

from agent_time_machine.store.changes.blaming import Origin, blame, writers
from agent_time_machine.store.changes.blobs import Blobs, Edits, Oid
from agent_time_machine.store.changes.carrying import Carried, CarriedHunk, carry
from agent_time_machine.store.changes.correspondence import LineMap
from agent_time_machine.store.changes.deltas import Action, Delta, Hunk, delta
from agent_time_machine.store.changes.identity import Clues, is_replaced
from agent_time_machine.store.changes.lineage import MOVE_WITHIN, InPlace, Leg, Lineage, Step
from agent_time_machine.store.changes.moves import FileChange, changed_lines, file_changes
from agent_time_machine.store.changes.patches import ConflictKind
from agent_time_machine.store.changes.presence import has_edit, is_in_place
from agent_time_machine.store.changes.rebasing import Rebase, by_file, merged, version_of
from agent_time_machine.store.changes.resolving import OnConflict, Resolved, resolve
from agent_time_machine.store.changes.restyling import is_reformatted
from agent_time_machine.store.changes.splitting import split_undo
from agent_time_machine.store.changes.summing import total
from agent_time_machine.store.changes.tying import Tie, TieKind, held_back, ties, whole_moves

__all__ = [
    "MOVE_WITHIN",
    "Action",
    "Blobs",
    "Carried",
    "CarriedHunk",
    "Clues",
    "ConflictKind",
    "Delta",
    "Edits",
    "FileChange",
    "Hunk",
    "InPlace",
    "Leg",
    "LineMap",
    "Lineage",
    "Oid",
    "OnConflict",
    "Origin",
    "Rebase",
    "Resolved",
    "Step",
    "Tie",
    "TieKind",
    "blame",
    "by_file",
    "carry",
    "changed_lines",
    "delta",
    "file_changes",
    "has_edit",
    "held_back",
    "is_in_place",
    "is_reformatted",
    "is_replaced",
    "merged",
    "resolve",
    "split_undo",
    "ties",
    "total",
    "version_of",
    "whole_moves",
    "writers",
]
