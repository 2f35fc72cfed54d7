import os

import platformdirs
import pytest

from agent_time_machine.server.runtime.environment import home_path, real_path


@pytest.mark.parametrize("data_home", [None, "", "relative", "~/elsewhere"])
def test_the_default_home_is_the_systems_also_once_the_usual_folder_exists(monkeypatch, data_home):
    monkeypatch.delenv("TM_HOME")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    os.makedirs(os.path.expanduser("~/.local/share/time-machine"))
    if data_home is not None:
        monkeypatch.setenv("XDG_DATA_HOME", os.path.expanduser(data_home))

    assert home_path() == real_path(platformdirs.user_data_dir("time-machine", appauthor=False))
