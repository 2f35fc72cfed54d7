"""The words for every kind in store/model/kinds.py. `Sentence` explains the notation."""

from typing import Any

from agent_time_machine.resources.readers import Command
from agent_time_machine.resources.templates import Sentence
from agent_time_machine.store.model.kinds import Conflict, Hint, Warn
from agent_time_machine.store.model.messages import MessageKind

_Table = dict[MessageKind[*tuple[Any, ...]], Sentence | str]

_SAME_LINES = "a later change{caused_by:?, {caused_by},} cannot be merged{line:? at line {line}}"
_IGNORED = "{credentials:?Credentials|Git-ignored files}"
_NOT_RESTORED = _IGNORED + " were left as they are: {names}. To put them back too, "
_NOT_UNDONE = (
    _IGNORED + " changed meanwhile, and stay as they are: {names}. To take them back too, "
)
_ALREADY = "This is already as at {point}. To take back the change that {id} made, "
_IN_DOUBT = (
    "Kept, since someone else may have changed them during {during}: {names}. "
    "To take them back too, "
)
_CALL_BEFORE = "{id:? The call before it is {call}.}"
_EARLIER_PROMPT = 'The one before it was "{prompt}". To take back its work, '
_SKIPPED_MOVES = "Skipped where git moved: {moves}. "
_MAKE_ROOM = "Raise `quota_mb` in config.toml, or leave bulky files out with {0}."
_BRAIN = ("--agent", "{agent}", "{dir:?--dir}", "{dir}")
_RESTORE_BRAIN = ("brain", "restore", *_BRAIN, "{remote}")
_RESTORE_SESSIONS = Command("brain", "restore", "--sessions")
_SET_UP_AGAIN = Command("setup", "{agent}", "{project:?--project}")
_LIST, _STATUS, _DOCTOR = Command("list"), Command("status"), Command("doctor")
_SNAPSHOT, _WORKSPACES = Command("snapshot"), Command("workspaces")
_REDO, _UNDO_ANY, _UNDO_IT = Command("redo"), Command("undo", "ID"), Command("undo", "{id}")
_TAKE_BACK: dict[str, Any] = {
    "model": "To take it back, give time_machine_undo the id of the snapshot that it made.",
    "page": "To take it back, open it on the timeline and choose Redo.",
}

_CONFLICTS: _Table = {
    Conflict.VERSION_CONTROL: "it belongs to version control",
    Conflict.READ_ONLY_FOLDER: "its folder is read-only",
    Conflict.FOLDER_IN_THE_WAY: "a folder with other files in it stands there now",
    Conflict.NOT_A_FOLDER: "{parent} is no longer a folder",
    Conflict.DATABASE_IN_USE: "another program has this database open; stop it and try again",
    Conflict.DATABASE_MOVED: "this database has been moved since",
    Conflict.DATABASE_CHANGED: "this database has changed since",
    Conflict.CREATED_THEN_EDITED: "it was created by this change, and has been edited since",
    Conflict.CREATED_THEN_MOVED: "it was created by this change, and someone has moved it here",
    Conflict.DELETED_SINCE: "it has been deleted or moved since",
    Conflict.REPLACED_SINCE: "something else has been put there since",
    Conflict.CANNOT_MOVE_BACK: "it cannot be moved back to {path}",
    Conflict.PRIVATE_LINES_MOVED: "would get lines that were only ever in a private file",
    Conflict.CANNOT_MERGE: "a later change to it cannot be merged",
    Conflict.SAME_LINES: Sentence(
        _SAME_LINES + "{force_joins:?; --force joins the two}",
        model=_SAME_LINES + "{force_joins:?; the user can have the two joined, in a terminal}",
        page=_SAME_LINES + "{force_joins:?; “Overwrite conflicts” joins the two}",
        app=_SAME_LINES,
    ),
    Conflict.MOVED_SINCE: (
        "a later change{caused_by:?, {caused_by},} moved this where it cannot be followed whole"
    ),
    Conflict.NAME_REPLACED: (
        "the old lines use a name that a later change{caused_by:?, {caused_by},} replaced"
    ),
    Conflict.WOULD_NOT_PARSE: (
        "with a later change{caused_by:?, {caused_by},} in it, the file would no longer parse"
    ),
    Conflict.ALREADY_REVERSED: (
        "a later call, {caused_by}, has reversed this already; undo the two together, or neither"
    ),
    Conflict.STILL_USED: "a change to {path} that stays still uses it",
    Conflict.TIED_TO: "it goes back only together with {path}",
    Conflict.CHANGED_WHILE_APPLYING: "it changed while the plan was being applied",
    Conflict.CHANGED_BEFORE_CHECK: "it was changed again before it could be checked",
    Conflict.FOLDER_NOT_EMPTY: "something new is in this folder",
    Conflict.CANNOT_WRITE: "it cannot be written: {error}",
    Conflict.ENCRYPTED: "encrypted: add --identity FILE",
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
    Warn.LAST_COPY: (
        "This removes the last copy of a file that is no longer where it was copied from: {names}."
    ),
    Warn.LATER_WORK_OVERWRITTEN: (
        "Later work is overwritten where it conflicts, after being saved: {names}."
    ),
    Warn.CREDENTIALS_WITHHELD: Sentence(
        "Credentials are restored only when the user runs {0} or {1} themselves.",
        Command("undo"),
        Command("restore"),
        model="Credentials are restored only when the user runs `tm undo` or `tm restore` "
        "themselves.",
    ),
    Warn.ALREADY_RESTORED: Sentence(
        _ALREADY + "use {0}.", Command("undo"), page=_ALREADY + "open it and undo it."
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
        _UNDO_ANY,
        page=_SKIPPED_MOVES + "To take back what a move did to the files, open it and undo it.",
    ),
    Warn.KEPT_IN_DOUBT: Sentence(
        _IN_DOUBT + "run {0}.", _UNDO_IT, page=_IN_DOUBT + "open {id} and choose Undo."
    ),
    Warn.UNCERTAIN_AUTHOR: "Another call, or a person, may have made some of {id}.",
    Warn.PARTLY_PROTECTED: "{id} was only partly protected: it may have changed more.",
    Warn.WROTE_ELSEWHERE: "{id} also wrote in {root}. Undo that part from there.",
    Warn.OTHER_CALL_WROTE_ELSEWHERE: ("Another call wrote in {root}. Undo that from there."),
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
    Warn.NEVER_RECORDED: Sentence(
        "{root} is not a folder, and was never recorded. See {0}.", _WORKSPACES
    ),
    Warn.NOTHING_RECORDED: Sentence(
        "Nothing has been recorded in {root}. Start with {0}, or with {1} to record your agents' "
        "calls too.",
        _SNAPSHOT,
        Command("setup"),
    ),
    Warn.INSIDE_ANOTHER: Sentence(
        "{root} has no timeline of its own. See the one around it: {0}.",
        Command("list", root="{around}"),
    ),
    Warn.NEVER_SCANNED: Sentence(
        "{root} is never scanned: only paths that an agent's calls name are saved. Run `tm` inside "
        "a project, or see {0}.",
        _WORKSPACES,
    ),
    Warn.PAUSED: Sentence(
        "Recording is paused{until:? until {until}}. Go on with {0}.", Command("resume")
    ),
    Warn.FIRST_SNAPSHOT_PENDING: Sentence(
        "The first snapshot is not whole yet. Wait for it with {0}.", _SNAPSHOT
    ),
    Warn.NO_ROOM: Sentence(
        "This workspace has filled its share of the quota, so some new content is not being saved "
        "and cannot be brought back, such as {example}. " + _MAKE_ROOM,
        Command("exclude"),
    ),
    Warn.EVICTED: Sentence(
        "This workspace was over its share of the quota {when}, and lost history that "
        "`retention_days` would have kept: {lost}. " + _MAKE_ROOM,
        Command("exclude"),
    ),
    Warn.OVER_QUOTA: Sentence(
        "The home takes {size}, over its quota of {quota}, and nothing more may go. Raise "
        "`quota_mb` in config.toml, or erase something with {0}.",
        Command("forget"),
    ),
    Warn.SNAPSHOTS_DAMAGED: Sentence("Could not read all of {ids}. Run {0}.", _DOCTOR),
    Warn.COPY_DAMAGED: Sentence("A copy of {path} is damaged; see {0}.", _DOCTOR),
    Warn.DIFF_TOO_LONG: Sentence(
        "The diff is too long to give whole. See {0}.",
        Command("show", "{id}", "-p"),
        model='The diff is too long to give whole. See time_machine_diff(snapshot_id="{id}^", '
        'compare_to_id="{id}").',
        page="The diff is too long to give whole. Open {id} to see it.",
    ),
    Warn.HOOK_PYTHON_GONE: Sentence(
        "The {agent} hook runs {python}, which is gone. Run {0}.", _SET_UP_AGAIN
    ),
    Warn.HOOK_REMOVED: Sentence(
        "The {agent} hook is no longer in {file}. Run {0}, or add --remove.", _SET_UP_AGAIN
    ),
    Warn.BACKUP_NEEDED: Sentence("{problem} Run {0}.", Command("brain", "{verb}", *_BRAIN)),
    Warn.BACKUP_MOSTLY_GONE: Sentence(
        "Most files are gone. To get them back: {0}.",
        Command(*_RESTORE_BRAIN, "--at", "{commit:.10}"),
    ),
    Warn.BACKUP_CHANGED_ELSEWHERE: Sentence(
        "Another machine has changed {names}. A person takes that in with {0}.",
        Command(*_RESTORE_BRAIN),
    ),
}

_HINTS: _Table = {
    Hint.SEE_IDS: Sentence(
        "{0} shows the ids. A label, `last`, ID^ or a time also works.",
        _LIST,
        page="Pick one from the timeline.",
    ),
    Hint.DID_YOU_MEAN: Sentence("Did you mean {label}? {0} shows the ids and labels.", _LIST),
    Hint.LONGER_ID: Sentence("Give more of the id. {0} shows what each one did.", _LIST),
    Hint.ONE_CARET: Sentence(
        "One ^ means just before a snapshot. To go further back, pick one from {0}.", _LIST
    ),
    Hint.NAME_ITS_WORKSPACE: Sentence(
        "Name that workspace: {0}.",
        Command("show", "{id}", root="{root}"),
        model="Give that folder as `workspace`.",
    ),
    Hint.NAME_SNAPSHOT_OR_DIFF: Sentence(
        "Name {id} itself, or compare states with {0}.", Command("diff", "{point}")
    ),
    Hint.SEE_SESSION: Sentence(
        "{0} gives a snapshot's session.",
        Command("show", "ID"),
        model="Give the `snapshot_id` of one of that session's changes.",
    ),
    Hint.SESSIONS_NEED_HOOKS: Sentence(
        "Sessions come from agents' hooks, which {0} installs.", Command("setup")
    ),
    Hint.CHECK_PATH: Sentence(
        "Check the spelling; {0} shows when a path changed.",
        Command("list", "PATH"),
        page="Check the spelling.",
    ),
    Hint.PATH_OUTSIDE: Sentence(
        "Name a path inside it, or choose that path's workspace with {0}.",
        Command(root="DIR"),
        model="Name a path inside it, or give that path's project as `workspace`.",
        page="Name a path inside it.",
    ),
    Hint.NAME_A_FILE: Sentence(
        "Name a file in it, or see its changes with {0}.",
        Command("list", "{path}"),
        page="Name a file in it.",
    ),
    Hint.NAME_A_TEXT_FILE: Sentence(
        "Name a text file. {0} shows any changes to this path.",
        Command("list", "{path}"),
        page="Name a text file.",
    ),
    Hint.RESTORE_CREDENTIAL: Sentence(
        "To get it back: {0}.",
        Command("restore", "{point}", "{path}"),
        model="Only the user can get it back, with `tm restore` in a terminal.",
    ),
    Hint.NEVER_SAVED: Sentence("No snapshot holds it. {0} shows what is left out.", _STATUS),
    Hint.TOO_LARGE_TO_READ: Sentence(
        "Use time_machine_diff, which pages, or {0} or {1}.",
        Command("show"),
        Command("export"),
        page="Read it with {0} in a terminal.",
    ),
    Hint.GIVE_FAILURE: Sentence(
        "Give the failure's output: `COMMAND 2>&1 | tm recover -`, or as `error_summary`. "
        "Commands are recorded once {0} has installed the hooks.",
        Command("setup"),
        model="Give the failure's output as `error_summary`. Commands are recorded once the user "
        "has installed the hooks, with {0}.",
        page="Paste the failure's output. Commands are recorded once {0} has installed the hooks.",
    ),
    Hint.GIVE_FAILING_OUTPUT: Sentence(
        "Give that of the command that fails: `COMMAND 2>&1 | tm recover -`.",
        model="Give that of the command that fails, as `error_summary`.",
        page="Paste that of the command that fails.",
    ),
    Hint.NAME_THE_SNAPSHOT: Sentence("Name the snapshot to take back. {0} shows more.", _LIST),
    Hint.UNDO_OR_RESTORE: Sentence(
        "Use {0}, or go back with {1}.", _UNDO_IT, Command("restore", "{point}")
    ),
    Hint.REDO_OR_RESTORE: Sentence(
        "Use {0}, or go back to it with {1}.",
        _REDO,
        Command("restore", "{id}"),
        model="Undo the restore that follows it, or go back to it with {1}.",
    ),
    Hint.UNDO_ALONE: Sentence("Take back that change alone with {0}.", _UNDO_IT),
    Hint.UNDO_WITHOUT_CALLS: Sentence(
        "Use {0} for the last change, and {1} to record calls.", Command("undo"), Command("setup")
    ),
    Hint.LOOK_THEN_UNDO: Sentence(
        "Look at it with {0}, then name it: {1}.",
        Command("show", "{id}"),
        _UNDO_IT,
        model="Look at tm://snapshots/{id}/diff, then name it: {1}.",
    ),
    Hint.UNDO_EARLIER_CALL: Sentence(
        "The call before it is {call}. To take that back, use {0}.", _UNDO_IT
    ),
    Hint.UNDO_EARLIER_PROMPT: Sentence(
        _EARLIER_PROMPT + "use {0}.",
        Command("undo", "{id}", "--turn"),
        model=_EARLIER_PROMPT + 'use time_machine_undo(snapshot_id="{id}", scope="turn").',
    ),
    Hint.UNDO_THERE: Sentence(
        "To take it back, use {0}." + _CALL_BEFORE, Command("undo", root="{root}")
    ),
    Hint.UNDO_GIT_MOVE: Sentence(
        "Go back with git, or take back only what it did to the files with {0}." + _CALL_BEFORE,
        Command("undo", "{move}"),
    ),
    Hint.SWITCH_BRANCH: Sentence(
        "Switch to {branch} with git first. To go ahead on this branch, add --force.",
        model="It can be taken back once git is on {branch} again.",
        page="Switch to {branch} with git first.",
    ),
    Hint.SEE_CHANGED_PATHS: Sentence(
        "Check the spelling; {0} lists what changed.",
        Command("show", "{id}"),
        model="Check the spelling; tm://snapshots/{id}/diff shows what changed.",
        page="Check the spelling.",
    ),
    Hint.SEE_HUNKS: Sentence(
        "{0} lists the hunks that are left.",
        Command("undo", "{id}", "--dry-run"),
        model="Preview the undo without `hunk_ids` to see the hunks that are left.",
        page="Preview the undo again to see the hunks that are left.",
    ),
    Hint.SEE_WHO_WROTE: Sentence(
        "{0} shows each line, and the change that wrote it.",
        Command("blame", "{path}"),
        model="Read the file again, and give the number of a line that a call wrote.",
        page="Choose a line that a call wrote.",
    ),
    Hint.NOTHING_TO_REDO: Sentence(
        "{0} shows what happened, and {1} takes back any change.", _LIST, _UNDO_ANY
    ),
    Hint.NOTHING_TO_UNDO: Sentence(
        "{0} shows every change, and {1} takes back any one of them.", _LIST, _UNDO_ANY
    ),
    Hint.REPOSITORY_MOVED: Sentence(
        "Name the paths to restore, take back one change with {0}, copy the state out with "
        "--to DIR, switch back with git first, or add --force.",
        _UNDO_ANY,
        model="Name the paths to restore in `file_paths`, or take back one change with {0}. Only "
        "the user can have it all restored anyway, in a terminal.",
        page="Restore single files, undo one change, switch back with git first, or choose "
        "“Plan it anyway”.",
        app="Restore single files, undo one change, or switch back with git first.",
    ),
    Hint.EMPTY_DESTINATION: "Give --to a new or empty folder.",
    Hint.MEND_THEN_FINISH: Sentence(
        "Mend that, then finish with {0} or take it back with {1}.",
        Command("approve", "{id}"),
        _REDO,
        page="Mend that, then apply it again, or open it on the timeline and choose Redo.",
    ),
    Hint.FINISH_PLAN: Sentence(
        "Finish it with {0}, or take it back with {1}.", Command("approve", "{id}"), _REDO
    ),
    Hint.ALREADY_APPLIED: Sentence("To take it back, run {0}.", _REDO, **_TAKE_BACK),
    Hint.CANNOT_DISMISS: Sentence("Take it back with {0}.", _REDO, **_TAKE_BACK),
    Hint.SEE_PLANS: Sentence(
        "{0} lists the plans that wait. A restore or an undo makes a new one.",
        _STATUS,
        page="A restore or an undo makes a new one.",
    ),
    Hint.MAKE_A_PLAN: Sentence("Make one with {0} or {1}.", Command("undo"), Command("restore")),
    Hint.RESTORE_ELSEWHERE: Sentence(
        "Run {0} in the workspace that should get the files, or copy them out with {1}.",
        Command("restore", "ID"),
        Command("restore", "ID", "--to", "DIR"),
        model="Only the user can restore from it, with `tm restore` in a terminal.",
    ),
    Hint.RESTORE_ROOT: Sentence(
        "To bring it back, run {0} with `-C` and that path.",
        Command("restore", "last"),
        model="To bring it back, use {0}.",
    ),
    Hint.TAKE_A_SNAPSHOT: Sentence("Take one with {0}.", _SNAPSHOT),
    Hint.START_RECORDING: Sentence(
        "Start with {0}, or see what is recorded with {1}.", _SNAPSHOT, _WORKSPACES
    ),
    Hint.START_AGAIN: Sentence("Start a new one with {0}.", _SNAPSHOT),
    Hint.SEE_WORKSPACES: Sentence("Check the path, or see what is recorded with {0}.", _WORKSPACES),
    Hint.NAME_THE_WORKSPACE: Sentence(
        "Name the workspace with {0}; {1} lists them.", Command(root="DIR"), _WORKSPACES
    ),
    Hint.CHOOSE_HOME: "Point --home or TM_HOME at a folder of your own.",
    Hint.WAIT_OR_STOP: Sentence(
        "Try again when it has finished; {0} ends the recorder.", Command("stop")
    ),
    Hint.RECORDER_ENDED: Sentence("Try again; {0} says if a restore was cut short.", _STATUS),
    Hint.SEE_SERVER_LOG: Sentence(
        "The server's log has the traceback. {0} tells what is recorded.", _STATUS
    ),
    Hint.REBUILD_LEDGER: Sentence(
        "Run {0} to rebuild it from the git store.", Command("doctor", "--repair")
    ),
    Hint.CHECK_STORE: Sentence("Run {0} to check the store.", _DOCTOR),
    Hint.SEE_WHO_NEEDS: Sentence("Run {0} to see which snapshots need it.", _DOCTOR),
    Hint.SEE_WHO_HOLDS: Sentence("Run {0} to see which snapshots hold it.", _DOCTOR),
    Hint.SEE_DAMAGE: Sentence("Run {0} to see what is damaged.", _DOCTOR),
    Hint.MAKE_ROOM: Sentence("Run {0}, or raise `quota_mb` in config.toml.", Command("prune")),
    Hint.GIVE_VAULT_KEY: Sentence(
        "Put the vault's key there, or say where it is: {0}.",
        Command("vault", "init", "--identity", "FILE"),
    ),
    Hint.GIVE_RECIPIENT: "Add --recipient, with the line from its .pub file.",
    Hint.GIVE_IDENTITY: "Name the key with --identity FILE.",
    Hint.GIVE_TOKEN: "Name a file with a token that may read and write it: --token-file FILE.",
    Hint.MOVE_TOKEN: "Take it out, put it in a file, and name that with --token-file.",
    Hint.USE_BARE_REPOSITORY: "Name a new folder, or a repository made by `git init --bare`.",
    Hint.SNAPSHOT_BEFORE_PUSH: Sentence("Take one: {0}.", _SNAPSHOT),
    Hint.PULL_AGAIN: Sentence("Run {0} again.", Command("pull")),
    Hint.REMOVE_SECRETS: Sentence(
        "{paths:?To push without these files, run {0}. They are then no longer saved here either. }"
        "{in_names:?Erase each file that has a secret in its name with {1}. }"
        "If a key is real, take it out and erase its older versions with {1}. "
        "Nothing skips the scan, even for a made-up key.",
        Command("exclude", "*paths", root="{root}"),
        Command("forget", "PATH"),
    ),
    Hint.SET_UP_BACKUP: Sentence(
        "A person sets one up with {0}.", Command("brain", "init", *_BRAIN, "--remote", "URL")
    ),
    Hint.SET_UP_ANY_BACKUP: Sentence(
        "Ask the user to run {0} in their own terminal.",
        Command("brain", "init", "--remote", "URL"),
    ),
    Hint.SET_UP_BACKUP_AGAIN: Sentence(
        "Mend that, or delete the file and run {0} again.", Command("brain", "init")
    ),
    Hint.MERGE_BACKUP: Sentence(
        "Merge with {0}, then back up again.{also:? {also}}", Command(*_RESTORE_BRAIN)
    ),
    Hint.RESTORE_LOST_FILES: Sentence(
        "If its files were lost, {0} brings them back.", Command("brain", "restore")
    ),
    Hint.RESTORE_LOST_FOLDER: Sentence(
        "To bring the folder back, use {0}.", Command("brain", "restore")
    ),
    Hint.RESTORE_LOST_SESSIONS: Sentence(
        "If they were lost, {0} brings them back.", _RESTORE_SESSIONS
    ),
    Hint.RESTORE_DAMAGED_DATABASE: Sentence(
        "If the database is damaged, {0} brings that archive back.", _RESTORE_SESSIONS
    ),
    Hint.LAST_ARCHIVE_STAYS: Sentence(
        "The last archive stays as it is; {0} brings it back.", _RESTORE_SESSIONS
    ),
    Hint.CHOOSE_ARCHIVE: Sentence(
        "Make a new one with {0}, or choose another with --archive.", Command("brain", "sessions")
    ),
    Hint.WITHOUT_SESSIONS: "Leave out --sessions.",
    Hint.CHECK_AGENT: "Check the address and --agent.",
}

SENTENCES = {
    kind.name: Sentence(words) if isinstance(words, str) else words
    for kind, words in (_CONFLICTS | _WARNINGS | _HINTS).items()
}
