"""What the plugin adds to the real Hermes' start, and to a call that writes one file."""

import contextlib
import itertools
import statistics

from benchmarks.harness.hermes import Inside, checkpoints
from benchmarks.harness.measure import Row, check
from benchmarks.harness.product import Product
from benchmarks.snapshots import one_file

STARTS = 7
# The plugin's share is reading its manifest, importing it and `register`. Registering any slash
# command makes Hermes import `commands`, which its CLI needs in any case, so that is Hermes' share.
PLUGIN = """
import time
began = time.perf_counter()
from hermes_cli import commands, plugins
spent = []
def clocked(method):
    def run(*given, **more):
        start = time.perf_counter()
        result = method(*given, **more)
        if "agent-time-machine" in str(given[1]):
            spent.append(time.perf_counter() - start)
        return result
    return run
for name in ("_parse_manifest", "_load_plugin"):
    setattr(plugins.PluginManager, name, clocked(getattr(plugins.PluginManager, name)))
import cli
import run_agent
plugins.discover_plugins()
whole = time.perf_counter() - began
assert len(spent) == 2 and plugins.get_plugin_command_handler("tm")

def answer(hooks):
    if hooks is None:
        return [sum(spent) * 1000, (whole - sum(spent)) * 1000]
    start = time.perf_counter()
    for hook, payload in hooks:
        plugins.invoke_hook(hook, session_id="benchmark", task_id="benchmark", **payload)
    return (time.perf_counter() - start) * 1000
"""


def run(bench):
    with Product(bench) as tm:
        tm.run("setup", "hermes", "--yes")
        starts = []
        for _ in range(1 + STARTS):  # The first compiles the plugin.
            with contextlib.closing(Inside(PLUGIN, tm.environment, tm.root)) as hermes:
                starts.append(hermes.ask())
        with contextlib.closing(Inside(PLUGIN, tm.environment, tm.root)) as hermes:
            call = one_call(bench, tm, hermes)
    ours, rest = map(statistics.median, zip(*starts[1:], strict=True))
    yield Row("added to Hermes' start", ours, {"importing Hermes' CLI and agent": rest})
    theirs = {peer.name: one_file(bench, peer) for peer in bench.peers(*checkpoints(bench))}
    yield Row("added to a one-file call in Hermes", call, theirs)


def one_call(bench, tm, hermes):
    """Every hook that fires around a `write_file`."""
    paths, numbers, written = bench.tree.sample(8), itertools.count(), []
    hermes.ask([("pre_llm_call", {"user_message": "edit some files"})])

    def one_round():
        path = paths[(number := next(numbers)) % len(paths)]
        call = {"tool_name": "write_file", "args": {"path": path}, "tool_call_id": str(number)}
        before = hermes.ask([("pre_tool_call", call)])
        edit(path)
        call |= {"result": "{}", "status": "ok"}
        written.append((path, bench.tree.read(path)))
        return before + hermes.ask([("post_tool_call", call), ("transform_tool_result", call)])

    with bench.tree.editing(paths) as edit:
        figure = bench.median(one_round)
        listed = tm.json("list", "--agent", "hermes", "--limit", str(len(written)))["snapshots"]
        check(len(listed) == len(written), "A call was not recorded.")
        for snapshot, (path, data) in zip(reversed(listed), written, strict=True):
            check(tm.read(snapshot["id"], path) == data, f"A call's edit to {path} was missed.")
    return figure
