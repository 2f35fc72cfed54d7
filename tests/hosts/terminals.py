"""A program on a terminal of tmux's, to type into as a person does."""

import shlex
import subprocess
import tempfile
import time

from tests.hosts import installs

_SECONDS = 120


def install():
    installs.apt("tmux")


class Terminal:
    """Make it inside `loopback_only()`. It is tall, so that nothing scrolls out of sight."""

    def __init__(self, command, cwd, environment):
        self._folder = tempfile.TemporaryDirectory()  # A socket's path has to be short.
        self._environment = installs.bare_environment(PWD=cwd, TERM="xterm", **environment)
        line = "exec " + shlex.join(map(str, command))
        self._tmux("new-session", "-d", "-x", "200", "-y", "250", "-c", cwd, "sh", "-c", line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server", check=False)
        self._folder.cleanup()

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text, times=1):
        self._wait(lambda: self.screen().count(text) >= times, text)
        return self.screen()

    def enter(self, line, answer, *, paste=False):
        """Types a line, and gives the screen once it shows `answer` one more time."""
        screen = self.screen()
        self._tmux("send-keys", "-l", "--", f"\x1b[200~{line}\x1b[201~" if paste else line)
        self.wait_for(line.strip(), screen.count(line.strip()) + 1)
        # These programs take an Enter right after other keys for part of a paste. So it is a new
        # line then, which they strip, and has to be pressed again. An empty line sends nothing.
        for _ in range(_SECONDS):
            self._tmux("send-keys", "Enter")
            if self._holds(lambda: self.screen().count(answer) > screen.count(answer), 1):
                return self.screen()
        raise AssertionError(f"No {answer!r} came:\n{self.screen().rstrip()}")

    def _wait(self, condition, what):
        assert self._holds(condition, _SECONDS), f"No {what!r} came:\n{self.screen().rstrip()}"

    @staticmethod
    def _holds(condition, seconds):
        deadline = time.monotonic() + seconds
        while not (held := condition()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return held

    def _tmux(self, *words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/tmux", *words]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env=self._environment, check=check, **options).stdout
