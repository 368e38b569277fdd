"""A server and `keysetd can` on a store file that names modules and tuples."""

import pytest

from declared.setting import configuration, ids, login
from production import rig
from support.keysetd import Keysetd, run

DOCS = "module docs\ntype doc\n  relations\n    define owner: [user]\n    define editor: [user]\n"
SHARING = "module sharing\ntype user\nextend type doc\n  relations\n    define viewer: owner\n"
ROWS = "user_type,user_id,relation,object_type,object_id\nuser,ann,owner,doc,1\n"
STORE = """\
model_file: model/fga.mod
tuple_file: tuples.csv
tuples: [{user: "user:ann", relation: editor, object: "doc:2"}]
"""


@pytest.fixture
def store(write) -> str:
    write("model/fga.mod", "schema: '1.2'\ncontents: [docs.fga, sharing.fga]\n")
    write("model/docs.fga", DOCS)
    write("model/sharing.fga", SHARING)
    write("tuples.csv", ROWS)
    return str(write("store.fga.yaml", STORE))


def test_a_reload_reads_every_file_again(databases, store, write):
    with databases.fresh("sqlite") as database:
        database.execute("CREATE TABLE doc (id INTEGER PRIMARY KEY)")
        database.execute("INSERT INTO doc VALUES (1), (2), (3), (4)")
        lists = {"doc": {"permission": {"type": "doc", "relation": "viewer"}}}
        with Keysetd(configuration(database, lists, openfga={"model_file": store})) as server:
            assert ids(server.walk("/doc", login("ann"))) == [1]
            write("model/sharing.fga", SHARING.replace("owner", "owner or editor"))
            write("tuples.csv", ROWS.replace("doc,1", "doc,3"))
            rig.reload(server)
            assert ids(server.walk("/doc", login("ann"))) == [2, 3]
            write("model/sharing.fga", SHARING.replace("owner", "ownr"))
            assert "sharing.fga:5:20: " in rig.reload(server, until="not reloaded")
            assert ids(server.walk("/doc", login("ann"))) == [2, 3]


def can(object: str, **openfga):
    return run("can", "user:ann", "viewer", object, config={"openfga": openfga}, status=None)


def test_tuples_file_takes_the_place_of_the_stores_tuples(store, write):
    other = str(write("other.csv", ROWS.replace("doc,1", "doc,4")))
    assert can("doc:1", model_file=store).stdout == "allowed\n"
    assert can("doc:1", model_file=store, tuples_file=other).stdout == "denied\n"
    assert can("doc:4", model_file=store, tuples_file=other).stdout == "allowed\n"


def test_only_a_store_file_can_do_without_tuples_file(store, tmp_path):
    assert "tuples_file" in can("doc:1", model_file=str(tmp_path / "model/fga.mod")).stderr
