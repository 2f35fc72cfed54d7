"""A program in a real pseudo-terminal, with someone at the keys."""

import os
import re
import select
import struct
import subprocess

_PATIENCE = 60


class Terminal:
    def __init__(self, command, *, cwd=None, stdout=None, **environment):
        self._keys, screen = os.openpty()  # First: on Windows, it skips the test.
        import fcntl
        import termios

        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            stdin=screen,
            stdout=stdout or screen,
            stderr=screen,
            env={**inherited, "TERM": "xterm", **environment},
            start_new_session=True,
            # As the controlling terminal, it turns a typed Ctrl-C into a signal.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(screen)
        self.raw = b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)

    @property
    def text(self):
        plain = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))
        return plain.replace("\r\n", "\n")

    def answer(self, question, keys):
        """Wait for the question to appear once more, then type."""
        while (found := self.text.find(question, self._seen)) < 0:
            assert self._read(), f"It ended without asking {question!r}:\n{self.text}"
        self._seen = found + len(question)
        os.write(self._keys, keys.encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        assert select.select([self._keys], [], [], _PATIENCE)[0], f"It hangs:\n{self.text}"
        try:
            chunk = os.read(self._keys, 65536)
        except OSError:  # Linux's way of saying that the other side has closed.
            return False
        self.raw += chunk
        return bool(chunk)
