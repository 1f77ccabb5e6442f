from hypothesis import given
from hypothesis import strategies as st

from cutline.store.manifest import Part, sharing_ids

ENDS = st.lists(st.integers(0, 30), min_size=2, max_size=2)
RANGES = st.one_of(ENDS, ENDS, ENDS.map(lambda ends: [*map(str, ends)])).map(sorted)
PARTS = st.lists(RANGES.map(lambda ends: Part("a", 1, {}, *ends, True)), max_size=5)


@given(PARTS, PARTS)
def test_parts_that_share_ids_are_those_a_comparison_of_every_pair_finds(parts, others):
    expected = [part for part in parts if any(map(part.may_share_ids, others))]
    assert sharing_ids(parts, others) == expected
