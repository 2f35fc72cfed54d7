"""A program's arguments, split into options and operands as getopt would."""

from collections.abc import Sequence


class Arguments:
    def __init__(self, words: Sequence[str], valued: str = "", *, leading: bool = False) -> None:
        """`valued` lists the options that take a value, as in "-t --target-directory".

        With `leading`, options end at the first operand.
        """
        self.operands: list[str] = []
        self._options: dict[str, list[str]] = {}
        takes_value, rest = valued.split(), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self._add(name, next(rest, "") if name in takes_value and not equals else value)
            elif word.startswith("-") and word != "-":
                for index, letter in enumerate(word[1:40], 2):
                    if f"-{letter}" in takes_value:
                        self._add(f"-{letter}", word[index:] or next(rest, ""))
                        break
                    self._add(f"-{letter}", "")
            else:
                self.operands += [word, *rest] if leading else [word]

    def has(self, names: str) -> bool:
        return any(name in self._options for name in names.split())

    def values(self, names: str) -> list[str]:
        return [one for name in names.split() for one in self._options.get(name, ()) if one]

    def _add(self, name: str, value: str) -> None:
        self._options.setdefault(name, []).append(value)
