import pytest
from hypothesis import given
from hypothesis import strategies as st

from dga._util.strings import StringArray


@given(st.lists(st.lists(st.text())))
def test_join_takes_any_iterable_of_arrays(parts):
    joined = StringArray.join(StringArray.of(part) for part in parts)
    assert list(joined) == [text for part in parts for text in part]


@pytest.mark.parametrize("part", [None, ["a"]])
def test_join_refuses_what_is_not_an_array(part):
    with pytest.raises((TypeError, AttributeError)):
        StringArray.join([part])


@pytest.mark.parametrize("span", [(-1, 1), (2, 1), (0, 4)])
def test_a_span_outside_the_buffer_is_refused(span):
    with pytest.raises(ValueError, match="outside the buffer"):
        StringArray(b"abc", [span])
