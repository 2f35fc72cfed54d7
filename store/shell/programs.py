"""What the programs that change files do to their arguments."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.expanding import UNKNOWN, search
from agent_time_machine.store.shell.patches import envelope_paths, unified_paths

_LONGEST_PATCH = 1 << 20
# No real `mv` has this option. As with `ren` and `Rename-Item`, each file stays in its folder.
RENAMING = "--within-folder"
_NOT = ("!", "-not")


class Use(NamedTuple):
    """One run of a program."""

    words: list[str]
    cwd: str
    # Its standard input, as far as it is written out or comes from named files.
    documents: Sequence[str] = ()
    inputs: Sequence[str] = ()
    piped: bool = False
    user_home: str = UNKNOWN

    def is_folder(self, typed: str) -> bool:
        return os.path.isdir(os.path.join(self.cwd, typed))

    def without_folders(self, typed: Sequence[str]) -> list[str]:
        return [one for one in typed if not self.is_folder(one)]


class Writes(NamedTuple):
    paths: Sequence[str] = ()
    # Folders in which it may change anything.
    swept: Sequence[str] = ()


Rule = Callable[[Use], Writes]


def _operands(valued: str = "", part: slice = slice(None)) -> Rule:
    return lambda use: Writes(Arguments(use.words, valued).operands[part])


def _outputs(options: str) -> Rule:
    return lambda use: Writes(
        [v for v in Arguments(use.words, options).values(options) if v != "-"]
    )


def copied(use: Use, arguments: Arguments) -> tuple[list[str], list[str]]:
    """The sources, and the paths that they land on."""
    sources, folders = arguments.operands, arguments.values("-t --target-directory")
    if arguments.has(RENAMING):
        return sources[:-1], [_renamed(one, sources[-1]) for one in sources[:-1]]
    if not folders:
        sources, folders = sources[:-1], sources[-1:]
        into = folders and use.is_folder(folders[0])
        into = into or len(sources) > 1 or "".join(folders).endswith("/")
        if not into or arguments.has("-T --no-target-directory"):
            return sources, folders
    return sources, [os.path.join(folders[0], os.path.basename(s.rstrip("/"))) for s in sources]


def _renamed(path: str, name: str) -> str:
    """In the new name, a wildcard keeps a part of the old one, as in `ren *.txt *.bak`."""
    folder, old = os.path.split(path.rstrip("/"))
    name = os.path.basename(name)
    if name.startswith("*.") and not {"*", "?"} & set(name[2:]):
        name = os.path.splitext(old)[0] + name[1:]
    return os.path.join(folder or ".", re.sub(r"[*?]+", UNKNOWN, name))


def is_remote(typed: str) -> bool:
    """As `host:path` is to rsync and scp. One letter is a drive."""
    return re.match(r"(?![A-Za-z]:[/\\])[^/]*:", typed) is not None


def _sweeping_folders(use: Use, chosen: list[str]) -> Writes:
    folders = [one for one in chosen if use.is_folder(one)]
    return Writes([one for one in chosen if one not in folders], folders)


def _copy(use: Use) -> Writes:
    arguments = Arguments(use.words, "-t --target-directory -S --suffix -m -o -g")
    # A copy onto a folder that is there leaves most of it alone.
    return _sweeping_folders(use, copied(use, arguments)[1])


def _move(use: Use) -> Writes:
    sources, landed = copied(use, Arguments(use.words, "-t --target-directory -S --suffix"))
    return Writes([*sources, *landed])


def _link(use: Use) -> Writes:
    arguments = Arguments(use.words, "-t --target-directory -S --suffix")
    if len(arguments.operands) == 1:
        arguments.operands.append(".")
    replaces = arguments.has("-n -h --no-dereference")
    return Writes(arguments.operands[-1:] if replaces else copied(use, arguments)[1])


def _make_folder(use: Use) -> Writes:
    folders = Arguments(use.words, "-m --mode").operands
    return Writes([one for one in folders if not os.path.exists(os.path.join(use.cwd, one))])


def _change_mode(use: Use) -> Writes:
    # A mode can look like an option, as in `chmod -x`.
    words = [re.sub(r"^-(?=[rwxXst]+$)", "a-", word) for word in use.words]
    arguments = Arguments(words)
    chosen = arguments.operands[0 if arguments.has("--reference") else 1 :]
    return (
        _sweeping_folders(use, chosen)
        if arguments.has("-R")
        else Writes(use.without_folders(chosen))
    )


def _in_place(scripts: str, valued: str = "") -> Rule:
    def rule(use: Use) -> Writes:
        words, suffix, found = [], "", False
        for word in use.words:
            if option := re.fullmatch(r"(-[nEprsuzl0-9aw]*)i(.*)|--in-place=?(.*)", word):
                suffix, found = option[2] or option[3] or "", True
            elif word:  # BSD's sed takes its empty suffix as a word.
                words.append(word)
        arguments = Arguments(words, f"{scripts} {valued}")
        files = arguments.operands[0 if arguments.has(scripts) else 1 :] if found else []
        return Writes([*files, *(name + suffix for name in files if suffix)])

    return rule


def compressed(use: Use, suffix: str) -> list[tuple[str, str]]:
    """Each file that `gzip` or `gunzip` is given, and the one that it becomes."""
    arguments = Arguments(use.words)
    files = [] if arguments.has("-c --stdout -l -t") else arguments.operands
    return [(f, f.removesuffix(suffix) if f.endswith(suffix) else f + suffix) for f in files]


def _compress(suffix: str) -> Rule:
    def rule(use: Use) -> Writes:
        pairs = compressed(use, suffix)
        return Writes([old for old, _ in pairs] + [new for _, new in pairs])

    return rule


def tar_arguments(words: list[str]) -> Arguments:
    dashed = [f"-{word.removeprefix('-')}" for word in words[:1]] + words[1:]
    return Arguments(dashed, "-f --file -C --directory --exclude")


def _tar(use: Use) -> Writes:
    arguments = tar_arguments(use.words)
    if arguments.has("-x --extract"):
        return Writes(swept=arguments.values("-C --directory"))
    archives = arguments.values("-f --file") * arguments.has("-c -r -u --create")
    return Writes([name for name in archives if name != "-"])


def _rsync(use: Use) -> Writes:
    arguments = Arguments(use.words, "-e -f --exclude --include --filter")
    moved = arguments.operands[:-1] * arguments.has("--remove-source-files")
    chosen = [one for one in (*moved, *arguments.operands[-1:]) if not is_remote(one)]
    return _sweeping_folders(use, chosen)


def found_by(find: Use) -> list[str]:
    """At least what this `find` prints: only its tests of names are applied."""
    words = [word for word in find.words if word not in ("-H", "-L", "-P")]
    roots = [*itertools.takewhile(lambda word: word[:1] not in ("-", "(", "!"), words)] or ["."]
    anything = [f"{root}/{UNKNOWN}" for root in roots]
    names = [words[at + 1].lower() for at, w in enumerate(words[:-1]) if w in ("-name", "-iname")]
    negated = any(words[at + 1].endswith("name") for at, w in enumerate(words[:-1]) if w in _NOT)
    if not names or negated or UNKNOWN in "".join([*roots, *names, find.cwd]):
        return anything
    return search(find.cwd, roots, names)


def run_by_find(find: Use) -> list[list[str]]:
    """The command of its first `-exec`, with what it finds in place of `{}`."""
    rest = [*itertools.dropwhile(lambda word: not word.startswith("-exec"), find.words)][1:]
    words = [*itertools.takewhile(lambda word: word not in (";", "+"), rest)]
    if "{}" not in words[1:]:
        return [words] if words else []
    at = words.index("{}", 1)
    return [[*words[:at], *found_by(find), *words[at + 1 :]]]


def _find(use: Use) -> Writes:
    words = use.words
    run = [words[at + 1] for at, word in enumerate(words[:-1]) if word.startswith("-exec")]
    changes = "-delete" in words or any(os.path.basename(name) in RULES for name in run)
    return Writes(swept=found_by(use) if changes else ())


def _patch(use: Use, *, strip: int = 0) -> Writes:
    arguments = Arguments(use.words, "-p --strip -i --input -d --directory")
    levels = [int(one) for one in arguments.values("-p --strip") if re.fullmatch("[0-9]", one)]
    texts = list(use.documents)
    for name in (*use.inputs, *arguments.values("-i --input"), *arguments.operands)[:10]:
        path = os.path.join(use.cwd, name)
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, errors="surrogateescape") as file:
                texts.append(file.read(_LONGEST_PATCH))
    names = [name for text in texts for name in unified_paths(text, [strip, *levels][-1])]
    folder = "".join(arguments.values("-d --directory")[-1:])
    return Writes([os.path.join(folder, name) for name in names] or [UNKNOWN])


def _apply_patch(use: Use) -> Writes:
    return Writes(envelope_paths("\n".join([*use.words, *use.documents])) or [UNKNOWN])


def git_command(words: Sequence[str]) -> tuple[str, str, list[str]]:
    """The folder that git runs in, its command, and that command's arguments."""
    arguments = Arguments(words, "-C -c --git-dir --work-tree", leading=True)
    name, *rest = arguments.operands or [""]
    return os.path.join("", *arguments.values("-C")), name, rest


def _git(use: Use) -> Writes:
    """Tracked files are always saved, so this looks for what else is at risk."""
    _, name, words = git_command(use.words)
    arguments = Arguments(words, "-e --exclude -s --source -b -B -m --message")
    operands = arguments.operands
    here = [one for one in operands if os.path.lexists(os.path.join(use.cwd, one))]
    if name == "clean" and arguments.has("-x -X") and not arguments.has("-n --dry-run"):
        return Writes(swept=operands if operands and here == operands else ["."])
    if name == "stash" and arguments.has("-a --all"):
        return Writes(swept=["."])
    if name == "rm" and not arguments.has("--cached"):
        return Writes(operands)
    if name == "mv":
        return _move(use._replace(words=words))
    if name in ("restore", "checkout"):
        return Writes(use.without_folders(here))
    if name == "worktree" and operands[:1] == ["remove"]:
        return Writes(operands[1:])
    if name == "worktree" and operands[:1] == ["move"]:
        return _move(use._replace(words=operands[1:]))
    if name == "config":
        return Writes(_config_files(use, words))
    if name == "apply" and not arguments.has("--check --stat --cached"):
        return _patch(use._replace(words=words), strip=1)
    return Writes()


def _config_files(use: Use, words: Sequence[str]) -> list[str]:
    """What `git config` writes, other than the repository's own config."""
    arguments = Arguments(words, "-f --file --type --default --comment")
    operands = arguments.operands
    sets = len(operands) > 1 or arguments.has("--unset --unset-all --remove-section")
    if not sets or operands[:1] == ["get"] or arguments.has("--get --get-all --get-regexp"):
        return []
    if not arguments.has("--global"):
        return [*arguments.values("-f --file")]
    usual, other = use.user_home + "/.gitconfig", use.user_home + "/.config/git/config"
    return [other if os.path.exists(other) and not os.path.exists(usual) else usual]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "trash", "trash-put", "rimraf"), _operands()),
    **dict.fromkeys(("tee", "sponge", "dos2unix", "unix2dos"), _operands()),
    **dict.fromkeys(("sed", "gsed"), _in_place("-e -f --expression --file")),
    **dict.fromkeys(("perl", "ruby"), _in_place("-e -E", "-I -M")),
    **dict.fromkeys(("gzip", "gunzip"), _compress(".gz")),
    **dict.fromkeys(("xz", "unxz"), _compress(".xz")),
    **dict.fromkeys(("bzip2", "bunzip2"), _compress(".bz2")),
    **dict.fromkeys(("apply_patch", "applypatch"), _apply_patch),
    **dict.fromkeys(("cp", "install"), _copy),
    "mv": _move,
    "ln": _link,
    "mkdir": _make_folder,
    "chmod": _change_mode,
    "touch": _operands("-d -r -t --date --reference"),
    "truncate": _operands("-s -r --size --reference"),
    "shred": _operands("-n -s --iterations --size"),
    "sqlite3": _operands(part=slice(1)),
    "uniq": _operands("-f -s -w", slice(1, 2)),
    "dd": lambda use: Writes([word[3:] for word in use.words if word.startswith("of=")]),
    "unzip": lambda use: Writes(swept=Arguments(use.words, "-d").values("-d")),
    "sort": _outputs("-o --output"),
    "curl": _outputs("-o --output"),
    "wget": _outputs("-O --output-document"),
    "tar": _tar,
    "rsync": _rsync,
    "find": _find,
    "patch": _patch,
    "git": _git,
}
