"""With OpenFGA, the database counts only where the caller's candidates are exactly their rows."""

import json
from uuid import UUID

from declared.setting import configuration, login
from production.rig import line_of
from support.databases import only_on
from support.openfga import tuple_key

MODEL = """model
  schema 1.1
type user
type folder
  relations
    define blocked: [user]
    define viewer: [user, user with after] but not blocked
type doc
  relations
    define parent: [folder]
    define owner: [user]
    define reader: [user]
    define blocked: [user]
    define any: reader or owner or viewer from parent
    define both: owner and viewer from parent
    define unblocked: any but not blocked
condition after(now: int, start: int) {
  now >= start
}
"""
ROWS = 400
RELATIONS = {"parent": "folder:{slot}", "owner": "user:{owner}"}


def uuid_of(slot: int) -> str:
    return str(UUID(int=0xABCDEF << 100 | slot))


def row(n: int) -> dict:
    return {
        "id": n,
        "number": n if n % 7 else None,
        "slot": n % 10,
        "owner": n % 3,
        "name": "aA"[n // 10 % 2] + str(n % 10),
        "uuid": uuid_of(n % 10),
    }


def tuples() -> list[dict]:
    folders = [0, 1, 2, "03", "+4", "a1", "a2", uuid_of(1), uuid_of(2), uuid_of(3).upper()]
    plain = [f"user:1 viewer folder:{folder}" for folder in folders]
    plain += ["user:1 blocked folder:2", "user:1 reader doc:9", "user:1 reader doc:9999"]
    plain += ["user:1 blocked doc:10"]
    timed = [
        tuple_key(f"user:1 viewer folder:{slot}")
        | {"condition": {"name": "after", "context": {"start": start}}}
        for slot, start in ((5, 1), (6, 3))
    ]
    return [*map(tuple_key, plain), *timed]


def in_folder(each: dict) -> bool:
    return each["slot"] in (0, 1, 5)


def has_any(each: dict) -> bool:
    return in_folder(each) or each["owner"] == 1 or each["id"] == 9


def of_folder(column: str) -> dict:
    return {"object": f"folder:{{{column}}}", "relation": "viewer"}


def of_doc(relation: str, column: str = "id") -> dict:
    return {"object": f"doc:{{{column}}}", "relation": relation, "row_relations": RELATIONS}


# Each list has its permission, the rows that it shows, and whether the database may count them.
LISTS = {
    "folder": (of_folder("slot"), in_folder, True),
    "uuid": (of_folder("uuid"), lambda each: each["slot"] in (1, 2), None),
    "name": (of_folder("name"), lambda each: each["name"] in ("a1", "a2"), False),
    "any": (of_doc("any"), has_any, True),
    "nullable": (of_doc("any", "number"), lambda each: each["number"] and has_any(each), True),
    "both": (of_doc("both"), lambda each: in_folder(each) and each["owner"] == 1, False),
    "unblocked": (of_doc("unblocked"), lambda each: has_any(each) and each["id"] != 10, False),
}


@only_on("postgres", "mariadb")
def test_the_database_counts_exact_candidates(database, serve, tmp_path):
    uuid = "UUID" if database.is_postgres else "CHAR(36)"
    database.execute(
        "CREATE TABLE docs (id INTEGER PRIMARY KEY, number INTEGER UNIQUE, slot INTEGER,"
        f" owner INTEGER, name VARCHAR(9), uuid {uuid})"
    )
    rows = [*map(row, range(1, ROWS))]
    database.insert("docs", rows)
    files = {"model_file": tmp_path / "model.fga", "tuples_file": tmp_path / "tuples.json"}
    files["model_file"].write_text(MODEL)
    files["tuples_file"].write_text(json.dumps(tuples()))
    lists = {
        name: {"from": "docs", "count": True, "permission": permission | {"context": {"now": 2}}}
        for name, (permission, _, _) in LISTS.items()
    }
    openfga = {name: str(path) for name, path in files.items()}
    server = serve(configuration(database, lists, openfga=openfga))

    for name, (_, shows, is_exact) in LISTS.items():
        expected = sum(bool(shows(each)) for each in rows)
        answer = server.get(f"/{name}:count", login("1"))
        assert answer.json == {"count": expected, "exact": True}, name
        assert len(server.walk(f"/{name}", login("1"), page_size=100)) == expected, name
        by_database = database.is_postgres if is_exact is None else is_exact
        assert (line_of(server, answer)["strategy"] == "count") == by_database, name
