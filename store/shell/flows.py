"""Where a program sends the content of the files that it is given: to its output, or to a file.

Paths are as they were typed, so they may be relative.
"""

import os
import re
from collections.abc import Callable, Sequence

from agent_time_machine.store.shell import programs
from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.programs import Use
from agent_time_machine.store.shell.reading import words_of

Copy = tuple[str, str]

# Their arguments are text to print, and never files to open.
ECHOING = ("echo", "printf")
_PRINTERS = words_of("""
    cat tac nl head tail less more most bat batcat cut paste join sort uniq rev fold fmt pr column
    expand unexpand comm diff sdiff diff3 colordiff delta xxd od hexdump hd strings base64 base32
    basenc uuencode iconv zcat bzcat xzcat zstdcat zless sqlite3 duckdb openssl gpg age xmllint
    csvlook csvcut pdftotext
""")
_SEARCHERS = ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack")
_SEARCH_OPTIONS = "-e -f -A -B -C -m -g -t --regexp --file --glob --type --include --exclude"
# Their first operand is a script, unless an option gives one.
_SCRIPTED = ("sed", "gsed", "awk", "gawk", "mawk", "jq", "yq", "perl", "ruby")
_COMPRESSORS = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_COMPRESSORS |= {"gunzip": ".gz", "bunzip2": ".bz2", "unxz": ".xz", "unzstd": ".zst"}
_SUMMARIES = ("wc", "cksum", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum")
_GIT_PRINTERS = ("show", "diff", "blame", "cat-file", "grep", "log")
_COPYING_CALL = re.compile(
    r"""(?:copy\w{0,12}|cp(?:Sync)?|move|rename\w{0,4}|link\w{0,4})"""
    r"""\( ?\\?["']([\w./~-]{1,200})\\?["'], ?\\?["']([\w./~-]{1,200})\\?["']"""
)


def named_files(words: Sequence[str]) -> list[str]:
    """Each argument that could be a file, with the `x` of `--file=x`, `HEAD:x` and `@x`."""
    found = []
    for word in words:
        if len(word) > 1000 or "\n" in word or "://" in word:
            continue
        found += [] if word.startswith("-") else [word]
        found += [word.rpartition(mark)[2] for mark in "=:@" if mark in word]
    return found


def printed_files(name: str, use: Use) -> list[str]:
    """The files whose content it prints, and the folders of whose files it may print any."""
    words = use.words
    if name in _SEARCHERS:
        arguments = Arguments(words, _SEARCH_OPTIONS)
        if not passes_input_on(name, words):
            return []
        files = arguments.operands[0 if arguments.has("-e -f --regexp --file") else 1 :]
        if "grep" not in name or arguments.has("-r -R --recursive"):
            return files or ["."] * (not use.piped and not use.inputs)
        return use.without_folders(files)
    if name in _SCRIPTED:
        if name in programs.RULES and programs.RULES[name](use).paths:  # It edits them in place.
            return []
        arguments = Arguments(words, "-e -f --expression --file" + " -F -v" * ("awk" in name))
        scripted = arguments.has("-f --expression --file") or (arguments.has("-e") and name != "jq")
        return arguments.operands[0 if scripted else 1 :]
    if name in _PRINTERS:
        valued = "-n -c" if name in ("head", "tail") else ""
        files = Arguments(words, valued).operands[: 1 if name in ("sqlite3", "duckdb") else None]
        files = [one for one in files if one not in _output_files(name, use)]
        return files if "diff" in name else use.without_folders(files)
    if name == "git":
        _, command, rest = programs.git_command(words)
        return use.without_folders(named_files(rest)) if command in _GIT_PRINTERS else []
    if name in _COMPRESSORS and Arguments(words).has("-c --stdout"):
        return Arguments(words).operands
    if name == "dd" and not _output_files(name, use):
        return [word[3:] for word in words if word.startswith("if=")]
    if name == "tar" and not _output_files(name, use):
        return _archived(use)
    return []


def passes_input_on(name: str, words: Sequence[str]) -> bool:
    """Whether its output may hold its input. That of an unknown program may."""
    if name in _SEARCHERS:
        return not Arguments(words, _SEARCH_OPTIONS).has("-q -l -c --quiet --count --files")
    return name not in _SUMMARIES and name not in ECHOING


def is_filter(name: str) -> bool:
    """Whether it is known to print what it reads."""
    return name in _PRINTERS or name in (*_SEARCHERS, *_SCRIPTED, "tee", "tr", "envsubst")


def copied_files(name: str, use: Use, incoming: Sequence[str]) -> list[Copy]:
    """The copies that the program itself makes. `incoming` are the files piped into it."""
    if name == "git":
        _, command, rest = programs.git_command(use.words)
        if command == "worktree" and rest[:1] == ["move"]:
            command, rest = "mv", rest[1:]
        return _placed(use._replace(words=rest)) if command == "mv" else []
    if name in _COPIERS:
        return _COPIERS[name](use)
    if name in _COMPRESSORS:
        return programs.compressed(use, _COMPRESSORS[name])
    if name in ("sed", "gsed", "perl"):  # `sed -i.bak` keeps a copy.
        files = list(programs.RULES[name](use).paths[:40])
        return [(a, b) for a in files for b in files if b.startswith(a) and b not in use.words]
    if not (outputs := _output_files(name, use)):
        return []
    sources = [*incoming, *printed_files(name, use), *(_archived(use) if name == "tar" else ())]
    sources += [word[3:] for word in use.words if name == "dd" and word.startswith("if=")]
    return [(source, output) for output in outputs[:20] for source in sources]


def script_prints_files(text: str) -> bool:
    """As in `python -c "print(open('a').read())"`."""
    opens = any(call in text for call in ("open(", "read", "require("))
    return opens and any(call in text for call in ("print", "console.", "stdout", "puts"))


def copied_by_script(text: str) -> list[Copy]:
    """As in `python -c "shutil.copy('a', 'b')"`."""
    return _COPYING_CALL.findall(text)[:100]


def _output_files(name: str, use: Use) -> Sequence[str]:
    if name in ("tee", "sponge", "dd", "sort", "uniq", "tar"):
        return programs.RULES[name](use).paths
    if name in ("openssl", "gpg", "age", "base64", "iconv"):
        pairs = zip(use.words, use.words[1:], strict=False)
        return [value for option, value in pairs if option in ("-o", "-out", "--output")]
    return []


def _archived(tar: Use) -> list[str]:
    arguments = programs.tar_arguments(tar.words)
    folder = "".join(arguments.values("-C --directory")[-1:])
    members = arguments.operands if arguments.has("-c -r -u --create") else []
    return [os.path.join(folder, member) for member in members]


def _placed(use: Use, valued: str = "-t --target-directory -S --suffix -m -o -g") -> list[Copy]:
    sources, landed = programs.copied(use, Arguments(use.words, valued))
    return list(zip(sources, landed, strict=False))


def _linked(use: Use) -> list[Copy]:
    alone = len(Arguments(use.words).operands) == 1
    links = _placed(use._replace(words=[*use.words, *["."] * alone]))
    if Arguments(use.words).has("-s --symbolic") and not Arguments(use.words).has("-r --relative"):
        return [(os.path.join(os.path.dirname(link), target), link) for target, link in links]
    return links


def _synced(use: Use) -> list[Copy]:
    pairs = _placed(use, "-e -f --exclude --include --filter")
    # `rsync a/ b` copies what is in `a`, and not `a` itself.
    destination = use.words[-1] if use.words else ""
    pairs = [(a, destination if a.endswith("/") else b) for a, b in pairs]
    return [pair for pair in pairs if not any(map(programs.is_remote, pair))]


def _zipped(use: Use) -> list[Copy]:
    archive, *members = Arguments(use.words, "-P -x").operands or [""]
    archive += "" if "." in os.path.basename(archive) else ".zip"
    return [(member, archive) for member in members]


_COPIERS: dict[str, Callable[[Use], list[Copy]]] = {
    **dict.fromkeys(("cp", "mv", "install"), _placed),
    **dict.fromkeys(("rsync", "scp"), _synced),
    "ln": _linked,
    "zip": _zipped,
}
