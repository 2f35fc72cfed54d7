"""Where our home is if nothing names another."""

import os

from agent_time_machine.store.platform.data_folders import USUAL_DATA_FOLDER

_NAME = "time-machine"


def default_home() -> str:
    """Importing platformdirs is a twentieth of a command, so the usual place is tried first."""
    if USUAL_DATA_FOLDER and "XDG_DATA_HOME" not in os.environ:
        usual = os.path.join(os.environ.get("HOME", ""), USUAL_DATA_FOLDER, _NAME)
        if os.path.isabs(usual) and os.path.isdir(usual):
            return usual
    import platformdirs

    return platformdirs.user_data_dir(_NAME, appauthor=False)
