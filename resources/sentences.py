"""The words for every kind in store/model/kinds.py. `Sentence` explains the notation."""

from typing import Any

from agent_time_machine.resources.readers import Command
from agent_time_machine.resources.templates import Sentence
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.messages import MessageKind

_Table = dict[MessageKind[*tuple[Any, ...]], Sentence | str]

_SAME_LINES = "a later change{caused_by:?, {caused_by},} cannot be merged{line:? at line {line}}"
_IGNORED = "{credentials:?Credentials|Git-ignored files}"
_NOT_RESTORED = _IGNORED + " were left as they are: {names}. To put them back too, "
_NOT_UNDONE = (
    _IGNORED + " changed meanwhile, and stay as they are: {names}. To take them back too, "
)
_ALREADY = "This is already as at {point}. To take back the change that {id} made, "
_SKIPPED_MOVES = "Skipped where git moved: {moves}. "
_SKIPPED_CALL = "A later call, {call}, changed only what git ignores: {names}. To take that back, "

_CONFLICTS: _Table = {
    Conflict.VERSION_CONTROL: "it belongs to version control",
    Conflict.READ_ONLY_FOLDER: "its folder is read-only",
    Conflict.FOLDER_IN_THE_WAY: "a folder with other files in it stands there now",
    Conflict.NOT_A_FOLDER: "{parent} is no longer a folder",
    Conflict.DATABASE_IN_USE: "another program has this database open; stop it and try again",
    Conflict.DATABASE_MOVED: "this database has been moved since",
    Conflict.DATABASE_CHANGED: "this database has changed since",
    Conflict.CREATED_THEN_EDITED: "it was created by this change, and has been edited since",
    Conflict.DELETED_SINCE: "it has been deleted or moved since",
    Conflict.REPLACED_SINCE: "something else has been put there since",
    Conflict.CANNOT_MOVE_BACK: "it cannot be moved back to {path}",
    Conflict.CANNOT_MERGE: "a later change to it cannot be merged",
    Conflict.SAME_LINES: Sentence(
        _SAME_LINES + "{force_joins:?; --force joins the two}",
        model=_SAME_LINES + "{force_joins:?; the user can have the two joined, in a terminal}",
        page=_SAME_LINES + "{force_joins:?; “Overwrite conflicts” joins the two}",
        app=_SAME_LINES,
    ),
    Conflict.CHANGED_WHILE_APPLYING: "it changed while the plan was being applied",
    Conflict.CHANGED_BEFORE_CHECK: "it was changed again before it could be checked",
    Conflict.FOLDER_NOT_EMPTY: "something new is in this folder",
    Conflict.CANNOT_WRITE: "it cannot be written: {error}",
    Conflict.OTHER: "{reason}",
}

_WARNINGS: _Table = {
    Warn.FOLDERS_STAY: "Folders that hold other files stay: {names}.",
    Warn.IGNORED_NOT_RESTORED: Sentence(
        _NOT_RESTORED + "name them or add --ignored.",
        model=_NOT_RESTORED + "{credentials:?ask the user|name them in `file_paths`}.",
        page=_NOT_RESTORED + "restore everything with “Include git-ignored files” ticked.",
        app=_NOT_RESTORED + "restore each by itself.",
    ),
    Warn.IGNORED_NOT_UNDONE: Sentence(
        _NOT_UNDONE + "name them after `--`.",
        model=_NOT_UNDONE + "{credentials:?ask the user|name them in `file_paths`}.",
        page=_NOT_UNDONE + "undo each by itself.",
    ),
    Warn.UNSAVED_NOT_UNDONE: (
        "Files that are not saved changed meanwhile, and stay as they are: {names}."
    ),
    Warn.REGENERABLE_NOT_SAVED: (
        "What git ignores and a tool can make again was not saved, and does not come back: {names}."
    ),
    Warn.MOVED_FILES_STAY: (
        "Files that this change created have been moved since, and stay: {names}."
    ),
    Warn.LATER_WORK_OVERWRITTEN: (
        "Later work is overwritten where it conflicts, after being saved: {names}."
    ),
    Warn.LATER_LINES_GO: "Later changes to the same lines of {names} go too.",
    Warn.CREDENTIALS_WITHHELD: Sentence(
        "Credentials are restored only when the user runs {0} or {1} themselves.",
        Command("undo"),
        Command("restore"),
        model="Credentials are restored only when the user runs `tm undo` or `tm restore` "
        "themselves.",
    ),
    Warn.ALREADY_RESTORED: Sentence(
        _ALREADY + "use {0}.", Command("undo"), page=_ALREADY + "open it and choose Undo."
    ),
    Warn.ALREADY_UNDONE: "{id} has been taken back before.",
    Warn.NOTHING_LEFT: "Nothing of this change is left to take back{in_paths:? in those paths}.",
    Warn.FOLDER_REPLACED: (
        "Another folder has taken the place of {root} since {point}. "
        "Check that this history belongs to it."
    ),
    Warn.HEAD_MOVED: (
        "Git's HEAD moved from {old:.10} to {new:.10}. It stays there; only files go back."
    ),
    Warn.GIT_MOVES_SKIPPED: Sentence(
        _SKIPPED_MOVES + "{0} takes back what a move did to the files.",
        Command("undo", "ID"),
        page=_SKIPPED_MOVES + "To take back what a move did to the files, open it and choose Undo.",
    ),
    Warn.IGNORED_CALL_SKIPPED: Sentence(
        _SKIPPED_CALL + "run {0}.",
        Command("undo", "{id}"),
        page=_SKIPPED_CALL + "open it and choose Undo.",
    ),
    Warn.UNCERTAIN_AUTHOR: "Another call, or a person, may have made some of {id}.",
    Warn.PARTLY_PROTECTED: "{id} was only partly protected: it may have changed more.",
    Warn.WROTE_ELSEWHERE: "{id} also wrote in {root}. Undo that part from there.",
    Warn.OTHER_CALL_WROTE_ELSEWHERE: (
        "{later:?A later|Another} call wrote in {root}. Undo that from there."
    ),
    Warn.HISTORY_PRUNED: "The history before {id} is pruned, so this may not be all.",
    Warn.PULLED: "{point} was pulled from {origin}. Read it before you run it.",
    Warn.OLD_RESTORE: "This restore is from {age}.",
    Warn.SAVED_WHILE_PAUSED: (
        "Recording is paused, but making this plan has saved the files as they are."
    ),
    Warn.PAUSED_NOT_SHOWN: Sentence(
        "Recording is paused, so newer changes are not shown. Run {0}.", Command("resume")
    ),
    Warn.ROOT_GONE: Sentence(
        "{root} no longer exists. To bring it back, run {0}.",
        Command("restore", "{id}", "--ignored", root="{root}"),
    ),
}

SENTENCES = {
    kind.name: Sentence(words) if isinstance(words, str) else words
    for kind, words in (_CONFLICTS | _WARNINGS).items()
}
