"""Every kind of conflict, warning and hint. Their names are stored, and so never change."""

from agent_time_machine.store.model.messages import MessageKind


class Conflict:
    """Why a plan leaves a path alone."""

    VERSION_CONTROL = MessageKind[()]()
    READ_ONLY_FOLDER = MessageKind[()]()
    FOLDER_IN_THE_WAY = MessageKind[()]()
    NOT_A_FOLDER = MessageKind[str]("parent")
    DATABASE_IN_USE = MessageKind[()]()
    DATABASE_MOVED = MessageKind[()]()
    DATABASE_CHANGED = MessageKind[()]()
    CREATED_THEN_EDITED = MessageKind[()]()
    DELETED_SINCE = MessageKind[()]()
    REPLACED_SINCE = MessageKind[()]()
    CANNOT_MOVE_BACK = MessageKind[str]("path")
    CANNOT_MERGE = MessageKind[()]()
    # A line of 0, or an empty id, is not known.
    SAME_LINES = MessageKind[int, str, bool]("line", "caused_by", "force_joins")
    # These come up while the plan is applied.
    CHANGED_WHILE_APPLYING = MessageKind[()]()
    CHANGED_BEFORE_CHECK = MessageKind[()]()
    FOLDER_NOT_EMPTY = MessageKind[()]()
    CANNOT_WRITE = MessageKind[str]("error")
    # Known only by its sentence: in a plan that 0.1.1 stored, or in a brain's restore.
    OTHER = MessageKind[str]("reason")


class Warn:
    """What someone should know about a plan, or about a result."""

    FOLDERS_STAY = MessageKind[str]("names")
    IGNORED_NOT_RESTORED = MessageKind[bool, str]("credentials", "names")
    IGNORED_NOT_UNDONE = MessageKind[bool, str]("credentials", "names")
    UNSAVED_NOT_UNDONE = MessageKind[str]("names")
    REGENERABLE_NOT_SAVED = MessageKind[str]("names")
    MOVED_FILES_STAY = MessageKind[str]("names")
    LATER_WORK_OVERWRITTEN = MessageKind[str]("names")
    LATER_LINES_GO = MessageKind[str]("names")
    CREDENTIALS_WITHHELD = MessageKind[()]()
    ALREADY_RESTORED = MessageKind[str, str]("point", "id")
    ALREADY_UNDONE = MessageKind[str]("id")
    NOTHING_LEFT = MessageKind[bool]("in_paths")
    FOLDER_REPLACED = MessageKind[str, str]("root", "point")
    HEAD_MOVED = MessageKind[str, str]("old", "new")
    GIT_MOVES_SKIPPED = MessageKind[str]("moves")
    IGNORED_CALL_SKIPPED = MessageKind[str, str, str]("id", "call", "names")
    UNCERTAIN_AUTHOR = MessageKind[str]("id")
    PARTLY_PROTECTED = MessageKind[str]("id")
    WROTE_ELSEWHERE = MessageKind[str, str]("id", "root")
    OTHER_CALL_WROTE_ELSEWHERE = MessageKind[bool, str]("later", "root")
    HISTORY_PRUNED = MessageKind[str]("id")
    PULLED = MessageKind[str, str]("point", "origin")
    OLD_RESTORE = MessageKind[str]("age")
    SAVED_WHILE_PAUSED = MessageKind[()]()
    PAUSED_NOT_SHOWN = MessageKind[()]()
    ROOT_GONE = MessageKind[str, str]("root", "id")
