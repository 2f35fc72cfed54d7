"""What a command tells of credentials that a scan cannot see for itself."""

import os

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.file_names import is_template, names_credential
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.shell.credentials import holds_credential
from agent_time_machine.store.shell.targets import Targets


def learn_from_command(tracker: Tracker, targets: Targets) -> None:
    """Call it before the look that follows the command.

    A credential that it read may lie outside the workspace, as in `cp ~/.aws/credentials x`. And
    a new file that it made of one may look nothing like it, as after `base64 .env > x` or
    `tar czf site.tgz .`.
    """
    files = [os.fsencode(spelling.real_path(one)) for one in targets.reads if names_credential(one)]
    for source, destination in targets.copies:
        made = os.fsencode(destination)
        if os.path.isfile(made) and _is_new(tracker, made) and holds_credential(source):
            files.append(made)
    tracker.rules.fingerprints.learn_files(files)


def _is_new(tracker: Tracker, file: bytes) -> bool:
    """A file that was saved before goes on being saved, and so does a template."""
    path = relative(tracker.rules.root, file)
    if not path or is_template(paths.split(path)[1]):
        return False
    saved = tracker.trees.lookup(tracker.recorded(), path)
    return saved is None or not saved.is_content
