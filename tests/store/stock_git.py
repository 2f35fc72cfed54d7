"""Stock git as the referee, untouched by the settings of whoever runs the tests."""

import os
import shutil
import subprocess

import pytest

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    # Not the null device, which `git config --global` would replace with a file if run as root.
    "GIT_CONFIG_GLOBAL": "/nonexistent/gitconfig",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


def run_git(folder, *arguments, stdin=b""):
    if not shutil.which("git"):
        pytest.skip("needs stock git")
    return subprocess.run(
        ["git", *arguments], cwd=folder, env=ENVIRONMENT, input=stdin, capture_output=True
    )


def git(folder, *arguments, stdin=b""):
    done = run_git(folder, *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout
