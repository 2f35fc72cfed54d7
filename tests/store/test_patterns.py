import re

import pytest

from agent_time_machine.store.model.patterns import lazy_pattern


def test_a_lazy_pattern_keeps_its_flags_and_fails_only_when_it_is_used():
    word, broken = lazy_pattern(rb"a+", re.IGNORECASE), lazy_pattern("(")

    assert [word.sub(b"-", b"bAab") for _ in range(2)] == [b"b-b", b"b-b"]
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")
