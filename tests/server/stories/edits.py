"""Random changes to a project's files.

Each takes the files, as a dict of texts, and gives a command that could have made the change and
the new text of each path, None for one that goes. An empty command means a file tool.
"""

import itertools

FILLERS = ("\n", "# --\n")


class Edits:
    """Every new line is unlike any other, but for the share of them that are `FILLERS`."""

    def __init__(self, suffix, fillers):
        self._suffix, self._fillers = suffix, fillers
        self._numbers = itertools.count(1)

    def start(self, rng):
        return {f"{name}.{self._suffix}": "".join(self._lines(14, rng)) for name in ("a", "lib/b")}

    def edit(self, files, rng):
        path, lines = self._pick(files, rng)
        for _ in range(rng.choice([1, 1, 2, 3])):
            at = rng.randint(0, len(lines))
            removed, added = rng.choice([(0, 1), (0, 2), (1, 1), (1, 1), (2, 1), (1, 0), (2, 0)])
            lines[at : at + removed] = self._lines(added, rng)
        return "", {path: "".join(lines)}

    def create(self, files, rng):
        return "", {self._free_name(files, rng): "".join(self._lines(6, rng))}

    def delete(self, files, rng):
        path, _ = self._pick(files, rng)
        return f"rm {path}", {path: None}

    def move(self, files, rng):
        old, new = self._pick(files, rng)[0], self._free_name(files, rng)
        return f"mv {old} {new}", {old: None, new: files[old]}

    def copy(self, files, rng):
        old, new = self._pick(files, rng)[0], self._free_name(files, rng)
        return f"cp {old} {new}", {new: files[old]}

    def move_block(self, files, rng):
        source, lines = self._pick(files, rng)
        at, size = rng.randint(0, max(len(lines) - 4, 0)), rng.randint(4, 6)
        block, changes = lines[at : at + size], {source: "".join(lines[:at] + lines[at + size :])}
        target, lines = self._pick(files | changes, rng)
        at = rng.randint(0, len(lines))
        return "./refactor", changes | {target: "".join(lines[:at] + block + lines[at:])}

    def _lines(self, count, rng):
        return [
            rng.choice(FILLERS) if rng.random() < self._fillers else f"value_{n} = read({n})\n"
            for n in itertools.islice(self._numbers, count)
        ]

    def _pick(self, files, rng):
        path = rng.choice(sorted(files))
        return path, files[path].splitlines(keepends=True)

    def _free_name(self, files, rng):
        """Few names, so that one is often used again."""
        stems = ("a", "lib/b", "c", "lib/d", "new/e", f"f{next(self._numbers)}")
        return rng.choice([name for s in stems if (name := f"{s}.{self._suffix}") not in files])
