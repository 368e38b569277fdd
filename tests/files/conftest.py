from contextlib import closing

import pytest

from files.reader import Reader
from permission.driver import Driver


@pytest.fixture(scope="module")
def reader():
    with closing(Reader()) as running:
        yield running


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with closing(Driver(tmp_path_factory.mktemp("driver"))) as running:
        yield running


@pytest.fixture
def write(tmp_path):
    def write_file(name: str, content: str | bytes):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
