"""The projects whose files are edited, and the formatters that disturb them."""

import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tests.hosts import installs

GO, PRETTIER, RUFF = "go-nocgo=1.24", "prettier@3.6.2", "ruff==0.17.8"
# Wheels, npm packages (for JavaScript and Markdown) and packages of Go's standard library.
PROJECTS = {
    # The rules were adjusted while looking at these.
    "tuning": {
        "wheels": [
            *("requests==2.32.3", "toolz==1.0.0", "bottle==0.13.2", "paramiko==3.5.0"),
            *("jinja2==3.1.4", "pyflakes==3.2.0", "oauthlib==3.2.2"),
        ],
        "npm": [
            *("express@4.21.2", "qs@6.13.0", "commander@12.1.0", "debug@4.3.7"),
            *("ws@8.18.0", "semver@7.6.3", "body-parser@1.20.3", "ini@4.1.3"),
            *("koa@2.15.3", "send@0.19.0", "cors@2.8.5", "morgan@1.10.0", "multer@2.0.2"),
            *("cookies@0.9.1", "serve-static@1.16.2", "compression@1.8.0", "node-fetch@2.7.0"),
            "cookie@0.7.2",
        ],
        "go": [
            *("bufio", "text/template", "encoding/json"),
            *("archive/tar", "log/slog", "mime/multipart"),
        ],
    },
    # They were not adjusted to these. Once a project's misses have been studied, move it above.
    "held-out": {
        "wheels": ["werkzeug==3.0.4", "boltons==24.0.0"],
        "npm": [
            "http-errors@2.0.0",
            "express-session@1.18.1",
            "type-is@1.6.18",
            "picomatch@4.0.2",
            "accepts@1.3.8",
        ],
        "go": ["archive/zip", "image/png", "net/smtp"],
    },
}
LANGUAGES = {"py": "Python", "js": "JavaScript", "go": "Go", "md": "Markdown"}


def sources(projects, suffix):
    """Pairs of a name and a text, for the files of 60 to 900 lines."""
    found = []
    if suffix == "py":
        for requirement in projects["wheels"]:
            with zipfile.ZipFile(installs.download(requirement)) as wheel:
                found += [(n, wheel.read(n)) for n in wheel.namelist() if n.endswith(".py")]
    else:
        if suffix == "go":
            root, names = installs.conda(GO) / "go" / "src", projects["go"]
        else:
            root = installs.npm(*projects["npm"]) / "node_modules"
            names = [spec.partition("@")[0] for spec in projects["npm"]]
        files = sorted(path for name in names for path in (root / name).rglob(f"*.{suffix}"))
        found = [(str(path.relative_to(root)), path.read_bytes()) for path in files]
    skipped = re.compile(r"test|dist/|node_modules|history|changelog", re.IGNORECASE)
    return [
        (name, data.decode())
        for name, data in found
        if 60 <= data.count(b"\n") <= 900 and data.endswith(b"\n") and not skipped.search(name)
    ]


def formatted(texts, suffix, *, afresh=False):
    """Each text after the formatter, or None if it does not parse.

    With `afresh`, the formatter is told not to keep the wrapping that it finds.
    """
    if suffix == "py":
        command = [installs.venv(RUFF) / "bin" / "ruff", "format", "--isolated", "--no-cache"]
        command += [
            "--line-length=72",
            *["--config=format.skip-magic-trailing-comma=true"] * afresh,
        ]
    elif suffix == "go":
        command = [installs.conda(GO) / "bin" / "gofmt", "-w"]
    else:
        command = [installs.npm(PRETTIER) / "node_modules" / ".bin" / "prettier", "--write"]
        command += ["--no-config", "--log-level=error", "--prose-wrap=always"]
        command += ["--object-wrap=collapse"] * afresh
    with tempfile.TemporaryDirectory() as folder:
        files = {text: Path(folder, f"f{n}x.{suffix}") for n, text in enumerate(set(texts))}
        for text, file in files.items():
            file.write_bytes(text.encode())
        environment = {"PATH": installs.node_path(), "HOME": folder}
        done = subprocess.run(
            [*command, "."], cwd=folder, env=environment, capture_output=True, text=True
        )
        return {
            text: None if file.name in done.stderr else file.read_bytes().decode()
            for text, file in files.items()
        }
