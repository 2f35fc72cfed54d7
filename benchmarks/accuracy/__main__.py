import argparse
import math
import statistics
import sys
from collections import Counter

from benchmarks.accuracy import projects, scoring
from benchmarks.accuracy.cases import HARMLESS, cases, coverage_reports
from benchmarks.harness.measure import Failed

COLUMNS = {
    "first": "first guess",
    "top_three": "top three",
    "last_edit": "last edit",
    "newest_in_traceback": "newest in traceback",
}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy",
        description="Take real projects back by the hunks between two of their releases, "
        "and find the one hunk that breaks the tests.",
    )
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="default: all of the set")
    parser.add_argument("--tuning", action="store_true", help="the projects that it was tuned on")
    parser.add_argument("--misses", action="store_true", help="show each wrong first guess")
    parser.add_argument(
        "--bisect", type=int, default=0, metavar="N", help="also bisect N cases of each project"
    )
    parser.add_argument(
        "--coverage", action="store_true", help="Python only, with the failing run's .coverage"
    )
    options = parser.parse_args()
    chosen = {p.name: p for p in (projects.TUNING if options.tuning else projects.HELD_OUT)}
    if unknown := set(options.names) - set(chosen):
        parser.error(f"no {', '.join(sorted(unknown))} in this set, which has {', '.join(chosen)}")
    made = {name: cases(chosen[name]) for name in options.names or chosen}
    guesses = {}
    for name, own in made.items():
        project = chosen[name]
        if project.is_python or not options.coverage:
            reports = coverage_reports(project) if options.coverage else [None] * len(own)
            guesses[name] = [
                scoring.guess(project, *each) for each in zip(own, reports, strict=True)
            ]
    for name in guesses if options.misses else ():
        for number, each in enumerate(guesses[name]):
            if not each.first:
                print(f"{name} {number}, {each.confidence}: {each.account}")
    report_recover(guesses)
    proofs, sizes = [], []
    for name in made:
        for number, case in enumerate(made[name][: options.bisect]):
            proofs.append(scoring.prove(chosen[name], case))
            sizes.append(len(case.edits))
            print(f"{name} {number}: {proofs[-1]}", file=sys.stderr, flush=True)
    if proofs:
        report_bisect(proofs, sizes)


def report_recover(by_project):
    every = [guess for guesses in by_project.values() for guess in guesses]
    rows = {
        "all": every,
        "crashes": [each for each in every if not each.assertion],
        "assertions": [each for each in every if each.assertion],
        f"among {HARMLESS} others": [each for each in every if each.harmless == HARMLESS],
        **{f"{name}, among {own[0].harmless}": own for name, own in by_project.items()},
        **{
            f"confidence {level}": [each for each in every if each.confidence == level]
            for level in ("high", "medium", "low", "none")
        },
    }
    print(f"\n{'recover':36}cases", *(f"  {title}" for title in COLUMNS.values()))
    for name, guesses in rows.items():
        shares = (
            f"{sum(getattr(each, field) for each in guesses) / len(guesses):{len(title) + 2}.0%}"
            for field, title in COLUMNS.items()
        )
        if guesses:
            print(f"  {name:34}{len(guesses):5}", *shares, flush=True)


def report_bisect(proofs, sizes):
    right, wrong, mends = (
        sum(getattr(each, field) for each in proofs) for field in ("right", "wrong", "mends")
    )
    undecided = Counter(each.verdict for each in proofs if not each.right and not each.wrong)
    halvings = statistics.mean(map(_halvings, sizes))
    print(
        f"bisect: {right} of {len(proofs)} right, {wrong} wrong, "
        f"no culprit in {dict(undecided) or 0}; {mends} plans turned the tests green; "
        f"{statistics.mean(each.runs for each in proofs):.2f} runs on average. A binary search "
        f"takes {halvings:.2f}, and {halvings + 2:.2f} if it too checks today's files with and "
        "without the culprit.",
        flush=True,
    )


def _halvings(edits):
    """The mean depth of a balanced tree with a leaf for each edit."""
    deepest = math.ceil(math.log2(edits))
    return deepest - (2**deepest - edits) / edits


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"benchmarks: {error}")
