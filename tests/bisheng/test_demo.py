"""`keysetd demo` needs no set-up, and its data is what its header says."""

import pytest

from support.keysetd import Keysetd


@pytest.fixture(scope="module")
def demo():
    with Keysetd(command=("demo", "--listen", "127.0.0.1:0")) as server:
        yield server


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    ("path", "total"),
    [("/knowledge", 1_800), ("/workflow/list", 5_000), ("/space/1/children", 100_420)],
)
def test_a_request_without_a_token_sees_about_half(demo, path, total):
    ids = [row["id"] for row in demo.walk(path, page_size=1000)]
    assert len(set(ids)) == len(ids)
    assert 0.45 < len(ids) / total < 0.55
