import random

from dulwich.pack import apply_delta
from hypothesis import strategies as st

from agent_time_machine.store.objects.deltas import make_delta
from tests.sampling import for_all

LINES = [b"", b"}", b"x", *(b"line number %d of the file" % n for n in range(12)), bytes(300)]
texts = st.lists(st.sampled_from(LINES), max_size=40).map(b"\n".join)


@for_all(texts, texts, examples=300)
def test_a_delta_gives_back_its_target(base, target):
    delta = make_delta(base, target)

    assert delta is None or b"".join(apply_delta(base, delta)) == target


def test_edits_far_apart_cost_only_themselves():
    lines = [b"%d %s" % (n, random.Random(n).randbytes(20).hex().encode()) for n in range(50_000)]
    base = b"\n".join(lines)
    lines[10], lines[25_000], lines[-3] = b"one", b"two", b"three"
    target = b"\n".join(lines)

    delta = make_delta(base, target)

    assert len(delta) < 100
    assert b"".join(apply_delta(base, delta)) == target


def test_unrelated_content_gets_no_delta():
    assert make_delta(random.Random(1).randbytes(5000), random.Random(2).randbytes(5000)) is None
