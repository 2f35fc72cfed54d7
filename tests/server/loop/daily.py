"""Files to work on, and what stock git says of a patch or a commit."""

from tests.store.stock_git import git

CODEX = {"agent": "codex", "session": "s2"}
NUMBERS = "".join(f"line_{n} = {n}\n" for n in range(30))


def change(project, name, old, new):
    """For `project.edit` or `project.write`."""
    text = project.files()[name]
    assert old in text
    return {name: text.replace(old, new, 1)}


def signed(patch):
    """The lines that a patch removes and adds."""
    lines = patch.splitlines()
    return [one for one in lines if one[:1] in ("+", "-") and one[:4] not in ("+++ ", "--- ")]


def applied(patch, files, folder):
    """These files after `git apply`."""
    folder.mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    git(folder, "apply", "--allow-empty", stdin=patch.encode())
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in found}


def said(project, *arguments):
    return git(project.root, *arguments).decode()


def start(project, files):
    """Commits the files, and starts recording."""
    project.write(files)
    git(project.root, "add", "-A")
    git(project.root, "commit", "-qm", "start")
    project.snapshot()


def commits(project, branch="HEAD"):
    """Each since the first, oldest first, as its title and its changed lines."""
    ids = said(project, "rev-list", "--reverse", branch).split()[1:]
    shown = (said(project, "show", "--format=%s", id).partition("\n") for id in ids)
    return [(title, signed(patch)) for title, _, patch in shown]
