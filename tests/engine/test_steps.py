import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evstore.search.walks.state import Member
from evstore.search.walks.steps import judge
from evstore.search.walks.walker import Walk

STEPS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans(), st.booleans()), min_size=1)


@given(STEPS, st.booleans())
def test_a_whole_walk_is_judged_as_one_step_after_another_would_be(rows, by_bytes):
    table = np.array(rows)
    walk = Walk(
        element=None,
        edit=None,
        measures=table[:, :2],
        valid=table[:, 2] > 0,
        same_bytes=table[:, 3] > 0,
        used_donor=table[:, 3] > 9,
        size=table[:, 0],
        head=None,
        head_step=-1,
    )
    start = Member(id=0, family=0, root=0, measures=(3.0, 3.0), loss=6, size=1, fingerprint=None)
    judged = judge([walk], [start], 1, (1, 1), by_bytes)

    head, at_head = 0, (3, 3)
    for step, (left, right, valid, same_bytes) in enumerate(rows):
        same = valid and (left, right) == at_head
        passed = valid and not (same and (same_bytes or not by_bytes))
        admitted = passed and left + right <= sum(at_head)
        assert (judged.parent[0, step], judged.same[0, step]) == (head, same)
        assert (judged.passed[0, step], judged.admitted[0, step]) == (passed, admitted)
        assert by_bytes or not (admitted and same)
        if admitted:
            head, at_head = step + 1, (left, right)
