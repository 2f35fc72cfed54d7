"""Edits real files, does later work on them, undoes the edit, and compares with the referee.

    python -m benchmarks.undo_accuracy [tuning | held-out] [--misses FOLDER]

right    Byte for byte the referee. After a formatter: once that formatter has run on the result.
layout   After a formatter, equal only if it is told not to keep the wrapping that it finds, and
         blank lines are set aside. This counts as neither right nor wrong.
refused  A conflict.
wrong    Anything else, and any merge at all of a true overlap.
"""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path

from benchmarks.harness.trees import CACHE
from benchmarks.undo_accuracy import cases, corpus, undoers
from tests.hosts import installs

UNDOERS = {"tm": undoers.ours, "git merge-file": undoers.git, "wiggle": undoers.wiggle}
VERDICTS = ("right", "exact", "layout", "refused", "wrong")


def load(group, each, seed):
    recipe = Path(cases.__file__).read_text() + repr((corpus.PROJECTS[group], each, seed))
    file = CACHE / "undo" / f"{group}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(cases.generate(corpus.PROJECTS[group], each, seed)))
    return json.loads(file.read_text())


def _formatted(states, suffix, afresh):
    """As `corpus.formatted`, for whole states, and remembered between runs."""
    file = CACHE / "undo" / f"formatted-{suffix}-{afresh}.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    if missing := {text for state in states for text in state.values()} - known.keys():
        known |= corpus.formatted(missing, suffix, afresh=afresh)
        file.write_text(json.dumps(known))
    return [{path: known[text] for path, text in state.items()} for state in states]


def judge(some, results):
    verdicts = []
    for case, result in zip(some, results, strict=True):
        is_exact = result == case["referee"] and case["later"] != cases.OVERLAP
        verdicts.append("refused" if result is None else "exact" if is_exact else "wrong")
    for suffix in corpus.LANGUAGES:
        for afresh, verdict in ((False, "right"), (True, "layout")):
            unsettled = [
                n
                for n, case in enumerate(some)
                if verdicts[n] == "wrong" and case["formatted"] and case["language"] == suffix
            ]
            got = _formatted([results[n] for n in unsettled], suffix, afresh)
            wanted = [some[n]["referee"] for n in unsettled]
            if afresh:
                got, wanted = (map(_solid, s) for s in (got, _formatted(wanted, suffix, afresh)))
            for n, one, other in zip(unsettled, got, wanted, strict=True):
                verdicts[n] = verdict if one == other else "wrong"
    return verdicts


def _solid(state):
    return {path: text and [*filter(None, text.splitlines())] for path, text in state.items()}


def report(name, some, verdicts):
    print(f"\n{name:<16}{'cases':>7}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    rows = {}
    for case, verdict in zip(some, verdicts, strict=True):
        labels = [(0, corpus.LANGUAGES[case["language"]]), (1, case["edit"]), (2, case["later"])]
        for label in (
            [(4, "true overlap")] if case["later"] == cases.OVERLAP else [*labels, (3, "all")]
        ):
            rows.setdefault(label, Counter())[verdict] += 1
    for (_, label), counts in sorted(rows.items()):
        size = counts.total()
        counts["right"] += counts["exact"]
        cells = "".join(f"{counts[verdict]:>9}" for verdict in VERDICTS)
        print(f"{label:<16}{size:>7}{cells}" + f"{counts['right'] / size:>8.1%}" * (label == "all"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("group", nargs="?", default="held-out", choices=corpus.PROJECTS)
    parser.add_argument("--each", type=int, default=12, help="cases for each combination")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=UNDOERS)
    parser.add_argument("--misses", type=Path, help="write our misses there, to study them")
    options = parser.parse_args()
    installs.apt("wiggle")
    some = load(options.group, options.each, options.seed)
    for name in [options.only] if options.only else UNDOERS:
        results = [UNDOERS[name](case["states"]) for case in some]
        verdicts = judge(some, results)
        report(name, some, verdicts)
        for n, case in enumerate(some) if options.misses and name == "tm" else ():
            good = ("refused",) if case["later"] == cases.OVERLAP else ("right", "exact")
            if verdicts[n] not in good:
                options.misses.mkdir(parents=True, exist_ok=True)
                miss = json.dumps(case | {"result": results[n]})
                (options.misses / f"{verdicts[n]}-{n}.json").write_text(miss)


if __name__ == "__main__":
    main()
