"""The words for every kind in store/model/kinds.py. `Sentence` explains the notation."""

from typing import Any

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
_GIT_NEEDS = "{path} is left alone: what would come back needs a credential that was not kept. "
_GIT_STAYS = "What this work added to git stays: {names}. "
_SKIPPED_MOVES = "Skipped where git moved: {moves}. "
_MAKE_ROOM = "Raise `quota_mb` in config.toml, or leave bulky files out with <tm exclude>."
_BRAIN = "--agent {agent} {dir:?--dir} {dir}"
_RESTORE_BRAIN = "tm brain restore " + _BRAIN + " {remote}"
_SET_UP_AGAIN = "<tm setup {agent} {project:?--project}>"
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
    Conflict.MOVED_WITH_EDITS: "it is moved back whole, with what this work changed in it",
    Conflict.MODE_CHANGED: "its mode was set again since, or another file may have taken its place",
    Conflict.PRIVATE_LINES_MOVED: "would get lines that were only ever in a private file",
    Conflict.CANNOT_MERGE: "a later change to it cannot be merged",
    Conflict.SAME_LINES: Sentence(
        _SAME_LINES + "{force_joins:?; --force joins the two}",
        model=_SAME_LINES + "{force_joins:?; the user can have the two joined, in a terminal}",
        page=_SAME_LINES + "{force_joins:?; “Take it back” joins the two}",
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
    Conflict.IN_STASH: (
        "{caused_by} put this in a stash; bring it back with `git stash pop`, then undo again"
    ),
    Conflict.LIVES_ON: (
        "its lines went from here, but {path} has a copy; delete them there, then undo again"
    ),
    Conflict.STILL_USED: "a change to {path} that stays still uses it",
    Conflict.TIED_TO_HUNK: "it goes back only together with hunk {hunk} of {path}",
    Conflict.TIED_TO: "it goes back only together with {path}",
    Conflict.DIFFERS_HERE: (
        "what the work changes is different here{line:? at line {line}}"
        "{caused_by:?, since {caused_by}}"
    ),
    Conflict.MISFITS_HERE: (
        "the work would not parse here, or uses a name that was replaced"
        "{caused_by:? by {caused_by}}"
    ),
    Conflict.NOT_HERE: "it is not here, or has moved where it cannot be followed",
    Conflict.OTHER_FILE_HERE: "another file has this name here",
    Conflict.COMES_WITH: "its change comes only together with that of {path}",
    Conflict.GIT_MOVED_ON: "it has moved on since",
    Conflict.GIT_CHECKED_OUT: "this branch is checked out",
    Conflict.STAGED_AGAIN: "{path} has been staged again since",
    Conflict.WORKTREE_IN_USE: "this worktree has other work, or files that are not saved",
    Conflict.OUT_OF_REACH: (
        "it is outside the folders that this server may use, and is left for the user, "
        "who can run `tm undo` or `tm redo` here in a terminal"
    ),
    Conflict.PART_PRUNED: "what was written there is no longer in that folder's history",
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
    Warn.LINK_NOT_KEPT: (
        "Hard links to files that go back keep what they hold, and will be separate files: {names}."
    ),
    Warn.LINKED_OUTSIDE: (
        "These had a hard link outside the workspace, or in a folder that is not saved. That name "
        "keeps what it holds, and is not linked again: {names}."
    ),
    Warn.LAST_COPY: (
        "This removes the last copy of a file that is no longer where it was copied from: {names}."
    ),
    Warn.LATER_WORK_OVERWRITTEN: (
        "Later work is overwritten where it conflicts, after being saved: {names}."
    ),
    Warn.ALREADY_RESTORED: Sentence(
        _ALREADY + "use <tm undo>.", page=_ALREADY + "open it and undo it."
    ),
    Warn.ALREADY_UNDONE: "{id} has been taken back before.",
    Warn.NOTHING_LEFT: "Nothing of this change is left to take back{in_paths:? in those paths}.",
    Warn.ALREADY_HERE: "All of that work is here already.",
    Warn.REPLAY_HELD_BACK: "The rest of the work has no conflict, and is held back with these.",
    Warn.PRIVATE_NOT_REPLAYED: (
        "Left out, since they are private there and would not be here: {names}. "
        "To bring them, have git ignore them here too, and replay again."
    ),
    Warn.IGNORED_NOT_REPLAYED: "Left out, since git ignores them and no call named them: {names}.",
    Warn.GIT_NOT_REPLAYED: "Only files are replayed, and not what the work committed or staged.",
    Warn.GIT_MOVES_NOT_REPLAYED: "Left out, since git made these changes: {moves}.",
    Warn.FOLDER_REPLACED: (
        "Another folder has taken the place of {root} since {point}. "
        "Check that this history belongs to it."
    ),
    Warn.HEAD_MOVED: (
        "Git's HEAD moved from {old:.10} to {new:.10}. It stays there; only files go back."
    ),
    Warn.GIT_ADDITIONS_STAY: Sentence(
        _GIT_STAYS + "To take that back too, add --git.",
        model=_GIT_STAYS + "To take that back too, set `git`.",
        page=_GIT_STAYS + "To take that back too, tick “Also take back the commits”.",
    ),
    Warn.COMMITS_RESCUED: (
        "{ref} stays where it is now. The commits that it lost go on a new branch, {branch}."
    ),
    Warn.GIT_NEEDS_CREDENTIAL: Sentence(
        _GIT_NEEDS + "Put that file back as it was, or add --force for all the rest.",
        model=_GIT_NEEDS + "The user can have all the rest, in a terminal.",
        page=_GIT_NEEDS + "A forced undo, in a terminal, gives all the rest.",
    ),
    Warn.GIT_LACKS_CREDENTIAL: (
        "{path} comes back without a credential that its history has, so `git fsck` and `git gc` "
        "will fail until a clone or the file gives it back."
    ),
    Warn.REF_STAYS: "{ref} stays where it is now. Other refs hold all the commits that it had.",
    Warn.REMOTE_UNTOUCHED: "No remote is touched: what was pushed or deleted there stays so.",
    Warn.ALREADY_COMMITTED: (
        "This work is already committed (HEAD is {head:.7}), and the commit stays: {names}."
    ),
    Warn.STILL_STAGED: "This work has been staged since, and stays staged: {names}.",
    Warn.GIT_MOVES_SKIPPED: Sentence(
        _SKIPPED_MOVES + "<tm undo ID --git> takes back a move.",
        page=_SKIPPED_MOVES + "To take back a move, open it and undo it.",
    ),
    Warn.KEPT_IN_DOUBT: Sentence(
        _IN_DOUBT + "run <tm undo {id}>.", page=_IN_DOUBT + "open {id} and choose Undo."
    ),
    Warn.UNCERTAIN_AUTHOR: "Another call, or a person, may have made some of {id}.",
    Warn.PARTLY_PROTECTED: "{id} was only partly protected: it may have changed more.",
    Warn.WROTE_ELSEWHERE: "{id} also wrote in {root}. Undo that part from there.",
    Warn.OTHER_CALL_WROTE_ELSEWHERE: "Another call wrote in {root}. Undo that from there.",
    Warn.FORMATTING_FOLDED: Sentence(
        "{call} also changed the layout of {files}. To see that, add --formatting.",
        model="{call} also changed the layout of {files}. Name file_paths to see that.",
        page="{call} also changed the layout of {files}.",
    ),
    Warn.UNDONE_LEFT_OUT: Sentence(
        "What was undone of {calls} is left out. To see it, add --undone.",
        model="What was undone of {calls} is left out.",
        page="What was undone of {calls} is left out.",
    ),
    Warn.HISTORY_PRUNED: "The history before {id} is pruned, so this may not be all.",
    Warn.PULLED: "{point} was pulled from {origin}. Read it before you run it.",
    Warn.OLD_RESTORE: "This restore is from {age}.",
    Warn.SAVED_WHILE_PAUSED: (
        "Recording is paused, but making this plan has saved the files as they are."
    ),
    Warn.PAUSED_NOT_SHOWN: "Recording is paused, so newer changes are not shown. Run <tm resume>.",
    Warn.ROOT_GONE: (
        "{root} no longer exists. To bring it back, run <tm -C {root} restore {id} --ignored>."
    ),
    Warn.NEVER_RECORDED: "{root} is not a folder, and was never recorded. See <tm workspaces>.",
    Warn.NOTHING_RECORDED: (
        "Nothing has been recorded in {root}. Start with <tm snapshot>, or with <tm setup> to "
        "record your agents' calls too."
    ),
    Warn.INSIDE_ANOTHER: (
        "{root} has no timeline of its own. See the one around it: <tm -C {around} list>."
    ),
    Warn.NEVER_SCANNED: (
        "{root} is never scanned: only paths that an agent's calls name are saved. Run `tm` inside "
        "a project, or see <tm workspaces>."
    ),
    Warn.PAUSED: "Recording is paused{until:? until {until}}. Go on with <tm resume>.",
    Warn.FIRST_SNAPSHOT_PENDING: (
        "The first snapshot is not whole yet. Wait for it with <tm snapshot>."
    ),
    Warn.NO_ROOM: (
        "This workspace has filled its share of the quota, so some new content is not being saved "
        "and cannot be brought back, such as {example}. " + _MAKE_ROOM
    ),
    Warn.NO_VAULT_KEY: (
        "Credentials such as .env are not being saved, since the vault has no key. {problem} "
        "Give it one: <tm vault init --identity FILE>."
    ),
    Warn.NEW_VAULT_KEY: (
        "The vault's key was gone, so a new one was made in {path}. Earlier versions of "
        "credentials need the old one: if you have a copy, add its line to that file."
    ),
    Warn.GIT_NOT_KEPT: (
        "The history in {path} could not all be brought back if it were deleted. It has to be "
        "copied, and the copy has not finished or does not fit. " + _MAKE_ROOM
    ),
    Warn.EVICTED: (
        "This workspace was over its share of the quota {when}, and lost history that "
        "`retention_days` would have kept: {lost}. " + _MAKE_ROOM
    ),
    Warn.OVER_QUOTA: (
        "The home takes {size}, over its quota of {quota}, and nothing more may go. Raise "
        "`quota_mb` in config.toml, or erase something with <tm forget>."
    ),
    Warn.SNAPSHOTS_DAMAGED: "Could not read all of {ids}. Run <tm doctor>.",
    Warn.COPY_DAMAGED: "A copy of {path} is damaged; see <tm doctor>.",
    Warn.DIFF_TOO_LONG: Sentence(
        "The diff is too long to give whole. See <tm show {id} -p>.",
        model='The diff is too long to give whole. See time_machine_diff(snapshot_id="{id}^", '
        'compare_to_id="{id}").',
        page="The diff is too long to give whole. Open {id} to see it.",
    ),
    Warn.HOOK_PYTHON_GONE: (
        "The {agent} hook runs {python}, which is gone. Run " + _SET_UP_AGAIN + "."
    ),
    Warn.HOOK_REMOVED: (
        "The {agent} hook is no longer in {file}. Run " + _SET_UP_AGAIN + ", or add --remove."
    ),
    Warn.BACKUP_NEEDED: "{problem} Run <tm brain {verb} " + _BRAIN + ">.",
    Warn.BACKUP_MOSTLY_GONE: (
        "Most files are gone. To get them back: <" + _RESTORE_BRAIN + " --at {commit:.10}>."
    ),
    Warn.BACKUP_CHANGED_ELSEWHERE: (
        "Another machine has changed {names}. A person takes that in with <" + _RESTORE_BRAIN + ">."
    ),
}

_HINTS: _Table = {
    Hint.INSTALL_AGAIN: (
        "This changes {names}, but not the packages that are installed. Once it is applied, run "
        "`{command}`."
    ),
    Hint.SEE_IDS: Sentence(
        "<tm list> shows the ids. A label, `last`, ID^ or a time also works.",
        page="Pick one from the timeline.",
    ),
    Hint.DID_YOU_MEAN: "Did you mean {label}? <tm list> shows the ids and labels.",
    Hint.LONGER_ID: "Give more of the id. <tm list> shows what each one did.",
    Hint.ONE_CARET: (
        "One ^ means just before a snapshot. To go further back, pick one from <tm list>."
    ),
    Hint.NAME_ITS_WORKSPACE: Sentence(
        "To bring that change here, run <tm replay {id}>. "
        "To look at it there: <tm -C {root} show {id}>.",
        model="Give that folder as `workspace`.",
    ),
    Hint.NAME_SNAPSHOT_OR_DIFF: "Name {id} itself, or compare states with <tm diff {point}>.",
    Hint.SEE_SESSION: Sentence(
        "<tm show ID> gives a snapshot's session.",
        model="Give the `snapshot_id` of one of that session's changes.",
    ),
    Hint.NO_WORK_TO_SHOW: Sentence(
        "<tm list> shows the other changes, and <tm setup> has agents' calls recorded.",
        page="Pick a change from the timeline.",
    ),
    Hint.SEE_ALL_SESSIONS: "<tm sessions --all> lists those of every worktree and fork.",
    Hint.SESSIONS_NEED_HOOKS: "Sessions come from agents' hooks, which <tm setup> installs.",
    Hint.CHECK_PATH: Sentence(
        "Check the spelling; <tm list PATH> shows when a path changed.", page="Check the spelling."
    ),
    Hint.PATH_OUTSIDE: Sentence(
        "Name a path inside it, or choose that path's workspace with <tm -C DIR>.",
        model="Name a path inside it, or give that path's project as `workspace`.",
        page="Name a path inside it.",
    ),
    Hint.NAME_A_FILE: Sentence(
        "Name a file in it, or see its changes with <tm list {path}>.", page="Name a file in it."
    ),
    Hint.NAME_A_TEXT_FILE: Sentence(
        "Name a text file. <tm list {path}> shows any changes to this path.",
        page="Name a text file.",
    ),
    Hint.RESTORE_CREDENTIAL: Sentence(
        "To get it back: <tm restore {point} {path}>.",
        model="Only the user can get it back, with `tm restore` in a terminal.",
    ),
    Hint.NEVER_SAVED: "No snapshot holds it. <tm status> shows what is left out.",
    Hint.STREAM_THE_FILE: "In a terminal, <tm show {id} {path}> prints a file of any size.",
    Hint.TOO_LARGE_TO_READ: Sentence(
        "Use time_machine_diff, which pages, or <tm show> or <tm export>.",
        page="Read it with <tm show> in a terminal.",
    ),
    Hint.GIVE_FAILURE: Sentence(
        "Give the failure's output: `COMMAND 2>&1 | tm recover -`. "
        "Commands are recorded once <tm setup> has installed the hooks.",
        model="Give the failure's output as `error_summary`. Commands are recorded once the user "
        "has installed the hooks, with <tm setup>.",
        page="Paste the failure's output. Commands are recorded once <tm setup> has installed "
        "the hooks.",
    ),
    Hint.GIVE_FAILING_OUTPUT: Sentence(
        "Give that of the command that fails: `COMMAND 2>&1 | tm recover -`.",
        model="Give that of the command that fails, as `error_summary`.",
        page="Paste that of the command that fails.",
    ),
    Hint.NAME_THE_SNAPSHOT: "Name the snapshot to take back. <tm list> shows more.",
    Hint.UNDO_OR_RESTORE: "Use <tm undo {id}>, or go back with <tm restore {point}>.",
    Hint.REDO_OR_RESTORE: Sentence(
        "Use <tm redo>, or go back to it with <tm restore {id}>.",
        model="Undo the restore that follows it, or go back to it with <tm restore {id}>.",
    ),
    Hint.UNDO_ALONE: "Take back that change alone with <tm undo {id}>.",
    Hint.UNDO_WITHOUT_CALLS: "Use <tm undo> for the last change, and <tm setup> to record calls.",
    Hint.LOOK_THEN_UNDO: Sentence(
        "Look at it with <tm show {id}>, then name it: <tm undo {id}>.",
        model="Look at tm://snapshots/{id}/diff, then name it: <tm undo {id}>.",
    ),
    Hint.UNDO_EARLIER_CALL: "The call before it is {call}. To take that back, use <tm undo {id}>.",
    Hint.UNDO_EARLIER_PROMPT: Sentence(
        _EARLIER_PROMPT + "use <tm undo {id} --turn>.",
        model=_EARLIER_PROMPT + 'use time_machine_undo(snapshot_id="{id}", scope="turn").',
    ),
    Hint.UNDO_THERE: "To take it back, use <tm -C {root} undo>." + _CALL_BEFORE,
    Hint.UNDO_WITH_GIT: Sentence(
        "To take that back, run <tm undo {added} --git>." + _CALL_BEFORE,
        model="To take that back, give its id, {added}, and set `git`." + _CALL_BEFORE,
    ),
    Hint.UNDO_GIT_MOVE: (
        "Go back with git, or take back only what it did to the files with <tm undo {move}>."
        + _CALL_BEFORE
    ),
    Hint.SWITCH_BRANCH: Sentence(
        "Switch to {branch} with git first. To go ahead on this branch, add --force.",
        model="It can be taken back once git is on {branch} again.",
        page="Switch to {branch} with git first.",
    ),
    Hint.SEE_CHANGED_PATHS: Sentence(
        "Check the spelling; <tm show {id}> lists what changed.",
        model="Check the spelling; tm://snapshots/{id}/diff shows what changed.",
        page="Check the spelling.",
    ),
    Hint.SEE_HUNKS: Sentence(
        "<tm undo {id} --dry-run> lists the hunks that are left.",
        model="Preview the undo without `hunk_ids` to see the hunks that are left.",
        page="Preview the undo again to see the hunks that are left.",
    ),
    Hint.SEE_WHO_WROTE: Sentence(
        "<tm blame {path}> shows each line, and the change that wrote it.",
        model="Read the file again, and give the number of a line that a call wrote.",
        page="Choose a line that a call wrote.",
    ),
    Hint.NOTHING_TO_REDO: "<tm list> shows what happened, and <tm undo ID> takes back any change.",
    Hint.NOTHING_TO_UNDO: (
        "<tm list> shows every change, and <tm undo ID> takes back any one of them."
    ),
    Hint.REPOSITORY_MOVED: Sentence(
        "Name the paths to restore, take back one change with <tm undo ID>, copy the state "
        "out with --to DIR, switch back with git first, or add --force.",
        model="Name the paths to restore in `file_paths`, or take back one change with "
        "<tm undo ID>. Only the user can have it all restored anyway, in a terminal.",
        page="Restore single files, undo one change, switch back with git first, or choose "
        "“Plan it anyway”.",
        app="Restore single files, undo one change, or switch back with git first.",
    ),
    Hint.EMPTY_DESTINATION: "Give --to a new or empty folder.",
    Hint.MEND_THEN_FINISH: Sentence(
        "Mend that, then finish with <tm approve {id}> or take it back with <tm redo>.",
        page="Mend that, then apply it again, or open it on the timeline and choose Redo.",
    ),
    Hint.FINISH_PLAN: Sentence(
        "Finish it with <tm approve {id}>, or take it back with <tm redo>. "
        "To leave it so, run <tm approve {id} --dismiss>.",
        page="Review it, to finish or dismiss it.",
    ),
    Hint.APPROVE_IN_A_TERMINAL: Sentence(
        "Apply it with <tm approve {id}>.",
        model="Ask the user to run `tm approve {id}` in their own terminal.",
    ),
    Hint.ALREADY_APPLIED: Sentence("To take it back, run <tm redo>.", **_TAKE_BACK),
    Hint.CANNOT_DISMISS: Sentence("Take it back with <tm redo>.", **_TAKE_BACK),
    Hint.SEE_PLANS: Sentence(
        "<tm status> lists the plans that wait. A restore or an undo makes a new one.",
        page="A restore or an undo makes a new one.",
    ),
    Hint.MAKE_A_PLAN: "Make one with <tm undo> or <tm restore>.",
    Hint.RESTORE_ELSEWHERE: Sentence(
        "Run <tm restore ID> in the workspace that should get the files, or copy them out with "
        "<tm restore ID --to DIR>.",
        model="Only the user can restore from it, with `tm restore` in a terminal.",
    ),
    Hint.RESTORE_ROOT: Sentence(
        "To bring it back, run <tm restore last> with `-C` and that path.",
        model="To bring it back, use <tm restore last>.",
    ),
    Hint.TAKE_A_SNAPSHOT: "Take one with <tm snapshot>.",
    Hint.START_RECORDING: "Start with <tm snapshot>, or see what is recorded with <tm workspaces>.",
    Hint.START_AGAIN: "Start a new one with <tm snapshot>.",
    Hint.SEE_WORKSPACES: "Check the path, or see what is recorded with <tm workspaces>.",
    Hint.NAME_THE_WORKSPACE: "Name the workspace with <tm -C DIR>; <tm workspaces> lists them.",
    Hint.CHOOSE_HOME: "Point --home or TM_HOME at a folder of your own.",
    Hint.WAIT_OR_STOP: "Try again when it has finished; <tm stop> ends the recorder.",
    Hint.RECORDER_ENDED: "Try again; <tm status> says if a restore was cut short.",
    Hint.SEE_SERVER_LOG: "The server's log has the traceback. <tm status> tells what is recorded.",
    Hint.REBUILD_LEDGER: "Run <tm doctor --repair> to rebuild it from the git store.",
    Hint.CHECK_STORE: "Run <tm doctor> to check the store.",
    Hint.SEE_WHO_NEEDS: "Run <tm doctor> to see which snapshots need it.",
    Hint.SEE_WHO_HOLDS: "Run <tm doctor> to see which snapshots hold it.",
    Hint.SEE_DAMAGE: "Run <tm doctor> to see what is damaged.",
    Hint.MAKE_ROOM: "Run <tm prune>, or raise `quota_mb` in config.toml.",
    Hint.GIVE_VAULT_KEY: (
        "Put the vault's key there, or say where it is: <tm vault init --identity FILE>."
    ),
    Hint.GIVE_RECIPIENT: "Add --recipient, with the line from its .pub file.",
    Hint.GIVE_IDENTITY: "Name the key with --identity FILE.",
    Hint.GIVE_TOKEN: "Name a file with a token that may read and write it: --token-file FILE.",
    Hint.MOVE_TOKEN: "Take it out, put it in a file, and name that with --token-file.",
    Hint.USE_BARE_REPOSITORY: "Name a new folder, or a repository made by `git init --bare`.",
    Hint.SNAPSHOT_BEFORE_PUSH: "Take one: <tm snapshot>.",
    Hint.PULL_AGAIN: "Run <tm pull> again.",
    Hint.REMOVE_SECRETS: (
        "{paths:?To push without these files, run <tm -C {root} exclude *paths>. "
        "They are then no longer saved here either. }"
        "{in_names:?Erase each file that has a secret in its name with <tm forget PATH>. }"
        "If a key is real, take it out and erase its older versions with <tm forget PATH>. "
        "Nothing skips the scan, even for a made-up key."
    ),
    Hint.SET_UP_BACKUP: "A person sets one up with <tm brain init " + _BRAIN + " --remote URL>.",
    Hint.SET_UP_ANY_BACKUP: (
        "Ask the user to run <tm brain init --remote URL> in their own terminal."
    ),
    Hint.SET_UP_BACKUP_AGAIN: "Mend that, or delete the file and run <tm brain init> again.",
    Hint.MERGE_BACKUP: "Merge with <" + _RESTORE_BRAIN + ">, then back up again.{also:? {also}}",
    Hint.RESTORE_LOST_FILES: "If its files were lost, <tm brain restore> brings them back.",
    Hint.RESTORE_LOST_FOLDER: "To bring the folder back, use <tm brain restore>.",
    Hint.RESTORE_LOST_SESSIONS: (
        "If they were lost, <tm brain restore --sessions> brings them back."
    ),
    Hint.RESTORE_DAMAGED_DATABASE: (
        "If the database is damaged, <tm brain restore --sessions> brings that archive back."
    ),
    Hint.LAST_ARCHIVE_STAYS: (
        "The last archive stays as it is; <tm brain restore --sessions> brings it back."
    ),
    Hint.CHOOSE_ARCHIVE: (
        "Make a new one with <tm brain sessions>, or choose another with --archive."
    ),
    Hint.WITHOUT_SESSIONS: "Leave out --sessions.",
    Hint.CHECK_AGENT: "Check the address and --agent.",
}

SENTENCES = {
    kind.name: Sentence(words) if isinstance(words, str) else words
    for kind, words in (_CONFLICTS | _WARNINGS | _HINTS).items()
}
