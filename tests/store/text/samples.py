"""Generated texts, and edits to them."""


def distinct_lines(rng):
    return [b"line %d\n" % rng.getrandbits(40) for _ in range(rng.randint(1, 4))]


def code_lines(rng):
    """A function or a statement, with the repeated lines that make a diff ambiguous."""
    statements = [b"    total += 1;\n", b"    return total;\n", b"\n", b"    }\n"]
    body = [
        rng.choice(statements) if rng.random() < 0.5 else b"    call(%d);\n" % rng.randrange(1000)
        for _ in range(rng.randint(1, 4))
    ]
    if rng.random() < 0.4:
        return body
    return [b"int f%d()\n" % rng.randrange(1000), b"{\n", *body, b"}\n", b"\n"]


def text(rng, make):
    return [line for _ in range(rng.randint(5, 15)) for line in make(rng)]


def edited(rng, lines, make):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 3)] = make(rng) if rng.random() < 0.7 else []
    return lines
