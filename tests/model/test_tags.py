import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.model.errors import Refused
from nodegauge.model.tags import size_in_bytes, size_text, sort_keys, written_key


@pytest.mark.parametrize("written", ["2M", "2 MiB", "2097152", "2048kB", "2mb", " 2MiB "])
def test_a_page_size_has_one_spelling(written):
    assert sort_keys({"Page Size": written}) == ({"page_size": "2MiB"}, {})


def test_context_keys_split_no_series_and_empty_keys_are_absent():
    keys = {
        "memory_mode": "Cache",
        "Boot-ID": "5F",
        "context.dimm": "x",
        "threads": "64.0",
        "a": " ",
    }
    tags, context = sort_keys(keys)
    assert tags == {"memory_mode": "cache", "threads": "64"}
    assert context == {"boot_id": "5F", "dimm": "x"}
    assert sort_keys(tags | {written_key(k): v for k, v in context.items()}) == (tags, context)


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 1000, 1024, 10**6, 2**20]),
    st.sampled_from(["working_set", "message_size"]),
)
def test_a_sizes_spelling_is_exact(count, step, key):
    assert size_in_bytes(size_text(count * step, key), key) == count * step


@pytest.mark.parametrize(
    "keys", [{"a": "x\0"}, {"a": "x" * 1001}, {"": "x"}, {f"k{n}": "1" for n in range(129)}]
)
def test_keys_that_cannot_be_stored_are_refused(keys):
    with pytest.raises(Refused):
        sort_keys(keys)
