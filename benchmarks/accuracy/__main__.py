import argparse
import math
import statistics
import sys
from collections import Counter

from benchmarks.accuracy import projects, scoring
from benchmarks.accuracy.cases import cases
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
        description="Hide one injected fault among harmless edits to real projects, and find it.",
    )
    parser.add_argument("--among", type=int, action="append", help="default: 30 and 100")
    parser.add_argument("--tuning", action="store_true", help="the projects that it was tuned on")
    parser.add_argument(
        "--bisect", type=int, default=sys.maxsize, metavar="N", help="only N cases of each project"
    )
    options = parser.parse_args()
    for harmless in options.among or (30, 100):
        guesses, proofs = {}, []
        for project in projects.TUNING if options.tuning else projects.HELD_OUT:
            guesses[project.name] = []
            for number, case in enumerate(cases(project, harmless)):
                with scoring.recorded(project, case) as recorded:
                    guesses[project.name].append(scoring.guess(project, case, *recorded))
                    if number < options.bisect:
                        proofs.append(scoring.prove(project, case, *recorded))
                        if not proofs[-1].right:
                            print(f"{project.name} {number}: {proofs[-1]}", file=sys.stderr)
        report_recover(harmless, guesses)
        if proofs:
            report_bisect(harmless, proofs)


def report_recover(harmless, by_project):
    every = [guess for guesses in by_project.values() for guess in guesses]
    rows = {
        "all": every,
        "crashes": [each for each in every if not each.assertion],
        "assertions": [each for each in every if each.assertion],
        **by_project,
        **{
            f"confidence {level}": [each for each in every if each.confidence == level]
            for level in ("high", "medium", "low")
        },
    }
    print(f"\n{f'recover, among {harmless}':22}cases", *(f"  {c}" for c in COLUMNS.values()))
    for name, guesses in rows.items():
        shares = (
            f"{sum(getattr(each, field) for each in guesses) / len(guesses):{len(title) + 2}.0%}"
            for field, title in COLUMNS.items()
        )
        if guesses:
            print(f"  {name:20}{len(guesses):5}", *shares, flush=True)


def report_bisect(harmless, proofs):
    right, wrong = (sum(getattr(each, field) for each in proofs) for field in ("right", "wrong"))
    undecided = Counter(each.verdict for each in proofs if not each.right and not each.wrong)
    # The mean depth of a balanced tree with a leaf for each edit.
    edits = harmless + 1
    deepest = math.ceil(math.log2(edits))
    halvings = deepest - (2**deepest - edits) / edits
    print(
        f"bisect: {right} of {len(proofs)} right, {wrong} wrong, "
        f"no culprit in {dict(undecided) or 0}; "
        f"{statistics.mean(each.runs for each in proofs):.2f} runs on average. A binary search "
        f"takes {halvings:.2f}, and {halvings + 2:.2f} if it too checks today's files with and "
        "without the culprit.",
        flush=True,
    )


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"benchmarks: {error}")
