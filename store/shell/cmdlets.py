"""PowerShell's commands in sh's terms: `Remove-Item a, b -Rec` becomes `rm -r -- a b`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.shell import shells
from agent_time_machine.store.shell.programs import RENAMING
from agent_time_machine.store.shell.reading import words_of
from agent_time_machine.store.shell.words import (
    Command,
    Kind,
    Listing,
    Word,
    as_path,
    literal,
    loop,
    unknown,
)

# The values that a command hands down a pipe, as far as they can be paths.
Items = list[Word]
# A program that nothing is known of, so it may do anything.
UNKNOWN_CODE = "dotnet-code"

_MOST_JOINED = 200
_COMMON = """erroraction= warningaction= informationaction= progressaction= errorvariable=
    warningvariable= informationvariable= outvariable= outbuffer= pipelinevariable= verbose debug
    whatif confirm"""
_PICKING = "literalpath= filter= include= exclude= credential= force"
_SHORT_NAMES = {
    **dict.fromkeys(("lp", "pspath"), "literalpath"),
    "ea": "erroraction",
    "wa": "warningaction",
    "ev": "errorvariable",
    "ov": "outvariable",
    "wi": "whatif",
    "cf": "confirm",
    "vb": "verbose",
    "type": "itemtype",
    "target": "value",
    "filepath": "path",
    "ad": "directory",
    "af": "file",
    "s": "recurse",
}
# As in `Env:PATH` and `HKCU:\Software`.
_NO_FILE = re.compile(r"[A-Za-z]{2,}:")
# On Linux and macOS these are the system's programs, and not aliases.
_ALSO_PROGRAMS = words_of("rm rmdir cp mv mkdir ls cat tee sort diff curl wget")
_ONLY_READING = words_of("""
    test-path get-command gcm get-process gps get-date get-filehash get-itemproperty gp get-acl
    get-member gm get-variable gv get-help get-alias get-module get-service get-psdrive split-path
    get-nettcpconnection start-sleep measure-object measure out-null set-strictmode clear-host cls
""")
_PASSING_ON = words_of("""
    out-string out-host out-default format-table ft format-list fl format-wide fw format-hex more
    convertto-json convertfrom-json convertto-csv convertfrom-csv group-object group get-unique
""")
_PRINTING = words_of("write-output write echo write-host write-warning write-error write-verbose")
_PURE_METHOD = re.compile(
    r"(?:trim|to|sub|starts|ends|contains|split|index|lastindex|pad|equals|get|is|match|add)\w*"
    r"|replace|\[(?:system\.)?(?:math|string|datetime|regex|convert|console|io\.path|text\.\w+)\].*"
    r"|.*::(?:exists|get\w+)"
)
_FILE_METHOD = re.compile(r"\[(?:system\.)?io\.(file|directory)\]::(\w+)")


class Argument(NamedTuple):
    # Several for `a, b`. A parameter has one only as in `-Path:a`.
    values: Items
    raw: str
    # In lower case and without its dash, if it is one.
    parameter: str = ""


class _Call:
    """One use of a cmdlet, with its arguments bound to its parameters."""

    def __init__(
        self, parameters: str, arguments: list[Argument], piped: Items | None, command: Command
    ) -> None:
        self.piped, self.command = piped, command
        # What it hands on.
        self.items = [unknown()]
        # It has an argument that PowerShell would refuse.
        self.is_misfit = False
        self._bound: dict[str, Items] = {}
        by_place, _, others = parameters.partition(";")
        own = [f"{name}=" for name in by_place.split()] + others.split()
        loose, rest = [], iter(arguments)
        for argument in rest:
            if not argument.parameter:
                loose.append(argument.values)
                self.is_misfit |= argument.raw.startswith("-")
            elif (name := _parameter(argument.parameter, own)).endswith("="):
                self._bound[name[:-1]] = argument.values or next(rest, argument).values
            elif not argument.raw.lower().endswith(":$false"):
                self._bound[name] = []
                self.is_misfit |= not name
        taken = {"path" if name == "literalpath" else name for name in self._bound}
        # `Get-Item a | Move-Item b` is refused, so a path on the line comes first even then.
        free = [name for name in by_place.split() if name not in taken]
        self._bound |= zip(free, loose, strict=False)
        self.surplus = [word for values in loose[len(free) :] for word in values]
        self.is_misfit |= bool(self.surplus)

    def has(self, name: str) -> bool:
        return name in self._bound

    def given(self, name: str) -> Items:
        return self._bound.get(name, [])

    def places(self, name: str) -> Items:
        """Paths in which a wildcard is only a character."""
        return [as_path(one) for one in self.given(name) if not _NO_FILE.match(one.text)]

    def paths(self, *, inside: bool = False, deep: bool = False) -> Items:
        """The files that it works on."""
        included = [*self.given("filter"), *self.given("include")]
        if any("$" in one.text for one in included):
            included = []
        listing = Listing(
            *(inside, deep, tuple(one.text for one in included)),
            tuple(one.text for one in self.given("exclude")),
            *(not self.has("directory"), not self.has("file")),
        )
        if self.has("literalpath"):
            named, listing = self.places("literalpath"), listing._replace(wildcards="")
        elif self.has("path"):
            named = self.places("path")
        elif self.piped is not None:
            named = [*map(as_path, self.piped)]
        else:
            named = literal(".") if inside else [unknown()]
        return [
            one if one.listing and not inside else one._replace(listing=listing) for one in named
        ]

    def write(self, paths: Items, values: Items, *, appending: bool) -> list[Word]:
        self.command.written += paths
        self.command.overwritten += [] if appending else paths
        return [*literal("echo"), *values] if values or self.piped is None else literal("cat")


def translate(arguments: list[Argument], piped: Items | None, command: Command) -> Items:
    """Gives the command its words. `piped` is what the one before it hands on, if there is one."""
    if not (arguments and arguments[0].values):
        return []
    program, arguments = arguments[0].values[0], arguments[1:]
    name = program.text.lower()
    name = name.rpartition("\\")[2] if name.startswith("microsoft.powershell.") else name
    if program.raw.startswith("{"):  # The block has been read already.
        return [unknown()]
    if cmdlet := _CMDLETS.get(name):
        call = _Call(cmdlet.parameters, arguments, piped, command)
        if not (call.is_misfit and name in _ALSO_PROGRAMS):
            command.words = literal("true") if call.has("whatif") else cmdlet.words(call)
            if name == "mv":  # The program overwrites, where the cmdlet would not.
                command.words = [word for word in command.words if word.raw != "-n"]
            return call.items
    words = [word for one in arguments for word in _as_typed(one)]
    if name in _PRINTING:
        command.words = [*literal("echo"), *words]
        return [word for one in arguments for word in one.values]
    if name in _ONLY_READING or name in _PASSING_ON:
        command.words = literal("cat" if name in _PASSING_ON else "wc")
    elif (shell := shells.program_name(name)) in shells.NAMES:
        # A block that is handed to another PowerShell has been read already.
        command.words = [*literal(shell), *(w for w in words if not w.raw.startswith("{"))]
    else:
        program = as_path(program) if re.search(r"[\\/$]", name) else literal(name)[0]
        listing = Listing(wildcards="*?")
        command.words = [
            program,
            *(as_path(w)._replace(listing=w.listing or listing) for w in words),
        ]
    return [unknown()]


def evaluate(arguments: list[Argument], command: Command) -> Items:
    """An expression prints its value. Of the operators, only `+` between strings is worked out."""
    values = [word for one in arguments for word in one.values]
    sets_property = any(one.raw.startswith("=") for one in arguments)
    command.words = literal(UNKNOWN_CODE) if sets_property else [*literal("echo"), *values]
    if len(arguments) == 1:
        return [*map(as_path, values)]
    terms = arguments[::2]
    is_sum = all(one.raw == "+" for one in arguments[1::2])
    if is_sum and all(len(one.values) == 1 and not one.values[0].listing for one in terms):
        parts = [part for one in terms for part in one.values[0].parts]
        return [as_path(Word(parts, command.spelling))]
    return [unknown(command.spelling)]


def method(name: str, values: Items) -> Command:
    """A call of .NET. The command has no words if it changes nothing."""
    found, command = _FILE_METHOD.fullmatch(name), Command()
    verb, paths = found[2] if found else "", [*map(as_path, values)] or [unknown()]
    if verb.startswith(("writeall", "appendall")):
        command.words, command.written = [*literal("echo"), *values[1:2]], paths[:1]
        command.overwritten = paths[:1] * verb.startswith("write")
    elif verb.startswith("read"):
        command.words = [*literal("cat", "--"), *paths[:1]]
    elif verb in ("move", "copy"):
        command.words = [*literal("mv" if verb == "move" else "cp", "-T", "--"), *paths[:2]]
    elif verb in ("delete", "createdirectory"):
        command.words = [*literal(*("rm", "-r") if verb == "delete" else ["mkdir"]), *paths[:1]]
    elif not _PURE_METHOD.fullmatch(name):
        command.words = literal(UNKNOWN_CODE)
    return command


def _parameter(typed: str, own: list[str]) -> str:
    """Any beginning will do that fits one only, and a cmdlet's own go before the common ones."""
    for names in (own, _COMMON.split()):
        for wanted in (typed, _SHORT_NAMES.get(typed)):
            if exact := [name for name in names if name.rstrip("=") == wanted]:
                return exact[0]
    for names in (own, _COMMON.split()):
        if begun := [name for name in names if name.startswith(typed)]:
            return "" if begun[1:] else begun[0]
    return ""


def _as_typed(argument: Argument) -> Items:
    return literal(argument.raw) if argument.parameter else argument.values


def _joined(folder: Word, name: Word) -> Word:
    return as_path(Word([*folder.parts, (Kind.QUOTED, "/"), *name.parts], folder.raw))


def _remove(call: _Call) -> list[Word]:
    deep = call.has("recurse") and (call.has("include") or call.has("filter"))
    paths = call.paths(inside=deep, deep=deep)
    options = ["-r"] * call.has("recurse")
    return [*literal("rm", *options, "--"), *paths] if paths else literal(UNKNOWN_CODE)


def _transfer(program: str) -> Callable[[_Call], list[Word]]:
    def words(call: _Call) -> list[Word]:
        options = ["-n"] * (program == "mv" and not call.has("force"))
        destination = call.places("destination") or literal(".")
        return [*literal(program, *options, "--"), *call.paths(), *destination]

    return words


def _rename(call: _Call) -> list[Word]:
    name = call.places("newname") or [unknown()]
    return [*literal("mv", "-n", RENAMING, "--"), *call.paths(), *name]


def _new(call: _Call, kind: str = "") -> list[Word]:
    kind = "".join(one.text for one in call.given("itemtype")).lower() or kind or "file"
    paths = call.places("path") if call.has("path") or call.has("name") else [unknown()]
    if names := call.given("name"):
        paths = [_joined(folder, names[0]) for folder in paths or literal(".")]
    call.items = paths
    if not paths:
        return literal(UNKNOWN_CODE)
    if "directory".startswith(kind):
        return [*literal("mkdir", "--"), *paths]
    if "file".startswith(kind):
        return call.write(paths, call.given("value"), appending=not call.has("force"))
    return [
        *literal("ln", "-sfT" if call.has("force") else "-sT", "--"),
        *call.places("value"),
        *paths,
    ]


def _content(*, appending: bool) -> Callable[[_Call], list[Word]]:
    def words(call: _Call) -> list[Word]:
        keeps = appending or call.has("append") or call.has("noclobber")
        values = [*call.given("value"), *call.given("inputobject")]
        return call.write(call.paths(), values, appending=keeps)

    return words


def _tee(call: _Call) -> list[Word]:
    paths = [] if call.has("variable") else call.paths()
    return [*literal("tee", *["-a"] * call.has("append"), "--"), *paths]


def _list(call: _Call) -> list[Word]:
    call.items = call.paths(inside=True, deep=call.has("recurse") or call.has("depth"))
    return literal("ls")


def _get_item(call: _Call) -> list[Word]:
    call.items = call.paths()
    return literal("ls")


def _join_path(call: _Call) -> list[Word]:
    call.items = call.given("path") or call.piped or [unknown()]
    children = [*call.given("childpath"), *call.given("additionalchildpath"), *call.surplus]
    if len(call.items) * sum(len(child.parts) for child in children) > _MOST_JOINED:
        call.items, children = [unknown()], []
    for child in children:
        call.items = [_joined(folder, child) for folder in call.items]
    return literal("echo")


def _location(call: _Call) -> list[Word]:
    call.items = [Word([(Kind.QUOTED_VARIABLE, "PWD")], "")]
    return literal("echo")


def _moving(program: str) -> Callable[[_Call], list[Word]]:
    def words(call: _Call) -> list[Word]:
        is_given = call.has("path") or call.has("literalpath") or call.piped is not None
        paths = (call.paths() or [unknown()]) if is_given else literal(".") * (program == "pushd")
        return [*literal(program), *paths]

    return words


def _some_of(call: _Call) -> Items:
    """What a filter lets through. Where no name narrows it, only running would tell."""
    return [
        _joined(one, unknown())
        if one.listing and one.listing.inside and not (one.listing.included or "*" in one.text)
        else one
        for one in call.piped or [unknown()]
    ]


def _filter(call: _Call) -> list[Word]:
    call.items = _some_of(call)
    return literal("tail" if call.has("last") and not call.has("first") else "head")


def _sort(call: _Call) -> list[Word]:
    call.items = call.piped or [unknown()]
    return literal("sort")


def _for_each(call: _Call) -> list[Word]:
    for block in call.command.inner:
        block.insert(0, loop("_", call.piped or [unknown()]))
    # With no block it takes a member's name, and `ForEach-Object Delete` deletes.
    is_member = any(not one.raw.startswith("{") for one in call.given("process"))
    is_property = all(one.text.lower().endswith(("name", "path")) for one in call.given("process"))
    return literal(UNKNOWN_CODE if is_member and not is_property else "head")


def _search(call: _Call) -> list[Word]:
    is_given = call.has("path") or call.has("literalpath")
    paths = call.paths() if is_given else [one for one in call.piped or () if one.listing]
    # One search of the folder does for every file that a deep listing would find in it.
    deep = [one._replace(listing=None) for one in paths if one.listing and one.listing.deep]
    options = ["-r"] * bool(deep) + ["-q"] * call.has("quiet")
    return [*literal("grep", *options, "--", "pattern"), *(deep or paths)]


def _download(call: _Call) -> list[Word]:
    return [
        *literal("curl"),
        *(w for path in call.places("outfile") for w in (*literal("-o"), path)),
    ]


def _evaluate_text(call: _Call) -> list[Word]:
    return [*literal("pwsh", "-c"), *(call.given("command") or call.piped or [unknown()])]


class _Cmdlet(NamedTuple):
    # Its name and aliases.
    names: str
    # Those that can be given by their place, then a semicolon, then the others: `=` takes a value.
    parameters: str
    words: Callable[[_Call], list[Word]]


_WRITING = f"path value; {_PICKING} encoding= stream= nonewline asbytestream passthru"
_MAKING = "path; name= itemtype= value= credential= force"
CMDLETS = (
    _Cmdlet("remove-item ri rm rmdir del erase rd", f"path; {_PICKING} stream= recurse", _remove),
    _Cmdlet("move-item mi mv move", f"path destination; {_PICKING} passthru", _transfer("mv")),
    _Cmdlet(
        "copy-item cpi cp copy",
        f"path destination; {_PICKING} fromsession= tosession= recurse container passthru",
        _transfer("cp"),
    ),
    _Cmdlet(
        "rename-item rni ren", "path newname; literalpath= credential= force passthru", _rename
    ),
    _Cmdlet("new-item ni", _MAKING, _new),
    _Cmdlet("mkdir md", _MAKING, lambda call: _new(call, "directory")),
    _Cmdlet("set-content", _WRITING, _content(appending=False)),
    _Cmdlet("add-content ac", _WRITING, _content(appending=True)),
    _Cmdlet("clear-content clc", f"path; {_PICKING} stream=", _content(appending=False)),
    _Cmdlet(
        "out-file",
        "path encoding; literalpath= width= inputobject= append force noclobber nonewline",
        _content(appending=False),
    ),
    _Cmdlet(
        "export-csv epcsv",
        "path delimiter; literalpath= inputobject= encoding= quotefields= usequotes= append force "
        "noclobber notypeinformation",
        _content(appending=False),
    ),
    _Cmdlet("tee-object tee", "path; literalpath= variable= inputobject= encoding= append", _tee),
    _Cmdlet(
        "get-content gc cat type",
        f"path; {_PICKING} totalcount= head= first= tail= last= readcount= delimiter= encoding= "
        "stream= raw wait asbytestream",
        lambda call: [*literal("cat", "--"), *call.paths()],
    ),
    _Cmdlet(
        "get-childitem gci ls dir",
        "path filter; literalpath= include= exclude= depth= attributes= recurse force name file "
        "directory hidden",
        _list,
    ),
    _Cmdlet("get-item gi resolve-path rvpa convert-path", f"path; {_PICKING}", _get_item),
    _Cmdlet("join-path", "path childpath additionalchildpath; resolve", _join_path),
    _Cmdlet("get-location gl pwd", "", _location),
    _Cmdlet("set-location sl cd chdir", "path; literalpath= stackname= passthru", _moving("cd")),
    _Cmdlet("push-location pushd", "path; literalpath= stackname= passthru", _moving("pushd")),
    _Cmdlet("pop-location popd", "; stackname= passthru", lambda _: literal("popd")),
    _Cmdlet("where-object where ?", "filterscript", _filter),
    _Cmdlet("select-object select", "property; first= last= skip= expandproperty=", _filter),
    _Cmdlet("sort-object sort", "property; descending unique", _sort),
    _Cmdlet("foreach-object foreach %", "process; begin= end= parallel=", _for_each),
    _Cmdlet(
        "select-string sls",
        "pattern path; literalpath= include= exclude= context= encoding= inputobject= quiet",
        _search,
    ),
    _Cmdlet(
        "compare-object compare diff", "referenceobject differenceobject", lambda _: literal("cat")
    ),
    _Cmdlet(
        "invoke-webrequest iwr invoke-restmethod irm curl wget",
        "uri; outfile= method= headers= body= contenttype= timeoutsec= usebasicparsing",
        _download,
    ),
    _Cmdlet(
        "expand-archive",
        "path destinationpath; literalpath= force passthru",
        lambda call: [*literal("unzip", "-d"), *(call.places("destinationpath") or literal("."))],
    ),
    _Cmdlet(
        "compress-archive",
        "path destinationpath; literalpath= compressionlevel= update force passthru",
        lambda call: [*literal("tar", "-cf"), *call.places("destinationpath"), *call.paths()],
    ),
    _Cmdlet("invoke-expression iex", "command", _evaluate_text),
    _Cmdlet(
        "start-process saps start",
        "path argumentlist; workingdirectory= windowstyle= wait",
        lambda call: literal(*["setsid"] * (not call.has("wait")), UNKNOWN_CODE),
    ),
)
_CMDLETS = {name: cmdlet for cmdlet in CMDLETS for name in cmdlet.names.split()}
