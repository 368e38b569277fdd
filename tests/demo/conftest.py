import re
from pathlib import Path

import pytest

from support.keysetd import Keysetd, bearer


@pytest.fixture(scope="session")
def demo():
    """The demo, with the path of its `config`, and its users' `tokens` and `logins` by name."""
    with Keysetd(command=("demo", "--listen", "127.0.0.1:0")) as server:
        server.config = Path(re.search("configuration is (.*)", server.output)[1])
        server.tokens = {user["name"]: user["token"] for user in server.get("/web/users.json").json}
        server.logins = {name: bearer(token) for name, token in server.tokens.items()}
        yield server
