"""A real Gitea on loopback, with one user who has a token and an ssh key."""

import json
import shlex
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress

from tests.hosts import installs

_SETTINGS = """\
RUN_USER = root
; A network namespace needs root, and this server is alone in one.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {http}
ROOT_URL = http://127.0.0.1:{http}/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh}
SSH_SERVER_HOST_KEYS = {folder}/host-key
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[git.config]
receive.fsckObjects = true
"""


def install():
    """The folder that holds `gitea`, `git`, `age` and `zstd`."""
    installs.apt("openssh-client")
    return installs.conda("gitea=1.25.5", "age=1.3.1", "zstd=1.5.7") / "bin"


class Gitea:
    def __init__(self, folder, programs):
        self.folder, (self.port, self.ssh_port) = folder, _two_free_ports()
        # ssh reads its settings from the account's home, whatever HOME says.
        (wrapper := folder / "bin" / "ssh").parent.mkdir()
        options = ["-F", "none", "-i", f"{folder}/user-key", "-o", "IdentityAgent=none"]
        options += ["-o", f"UserKnownHostsFile={folder}/known_hosts"]
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([shutil.which("ssh"), *options])} "$@"\n')
        wrapper.chmod(0o755)
        self.path = f"{wrapper.parent}:{programs}:/usr/bin:/bin"
        self._environment = installs.bare_environment(HOME=folder, PATH=self.path, USER="root")
        self._gitea = [programs / "gitea", "--config", folder / "app.ini"]

    def __enter__(self):
        folder = self.folder
        settings = _SETTINGS.format(folder=folder, http=self.port, ssh=self.ssh_port)
        (folder / "app.ini").write_text(settings)
        for name in ("host-key", "user-key"):
            self._run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        host = (folder / "host-key.pub").read_text()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.ssh_port} {host}")
        self._run(*self._gitea, "migrate")
        user = ["--username", "me", "--email", "me@example.com", "--random-password"]
        self._run(*self._gitea, "admin", "user", "create", *user, "--must-change-password=false")
        self.token = self.new_token("all")
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [*self._gitea, "web"], env=self._environment, stdout=log, stderr=log
            )
        try:
            self._wait_until_it_answers()
            self.api("user/keys", title="test", key=(folder / "user-key.pub").read_text())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def new_token(self, scopes):
        options = ["--username", "me", "--token-name", scopes, "--scopes", scopes, "--raw"]
        said = self._run(*self._gitea, "admin", "user", "generate-access-token", *options)
        return said.split()[-1]

    def repository(self, name, *, readme=False):
        """A new private one. Gives its addresses for HTTP and for ssh."""
        self.api("user/repos", name=name, private=True, auto_init=readme, readme="Default")
        path = f"me/{name}.git"
        return f"http://127.0.0.1:{self.port}/{path}", f"ssh://git@127.0.0.1:{self.ssh_port}/{path}"

    def branches(self, name):
        """As stock git reads them from the server's own disk."""
        place = self.folder / f"data/gitea-repositories/me/{name}.git"
        return self._run("git", "-C", place, "for-each-ref", "refs/heads")

    def api(self, path, **body):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/api/v1/{path}", data, headers
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def _wait_until_it_answers(self):
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                return self.api("version")
            time.sleep(0.2)
        raise RuntimeError((self.folder / "log").read_text())

    def _run(self, *command):
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@contextmanager
def relay(port):
    """A way to that port which breaks once one connection has sent `limit["bytes"]`."""
    limit = {"bytes": float("inf")}

    def carry(source, sink, counted):
        sent = 0
        with suppress(OSError):
            while (data := source.recv(16384)) and not (counted and sent > limit["bytes"]):
                sink.sendall(data)
                sent += len(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def serve():
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", port))
                for way in ((client, server, True), (server, client, False)):
                    threading.Thread(target=carry, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], limit
        listener.shutdown(socket.SHUT_RDWR)


def _two_free_ports():
    anywhere = ("127.0.0.1", 0)
    with socket.create_server(anywhere) as one, socket.create_server(anywhere) as other:
        return one.getsockname()[1], other.getsockname()[1]
