import os
import subprocess
import sys

import pytest

from agent_time_machine.store.platform import holders


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_file_is_open_in_another_process_until_it_is_replaced(tmp_path):
    held, new = tmp_path / "app.db", tmp_path / "new"
    held.touch()
    new.touch()
    with held.open("wb") as file:
        assert not holders.is_open(bytes(held))
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file):
            assert holders.is_open(bytes(held))
            os.replace(new, held)
            assert not holders.is_open(bytes(held))
