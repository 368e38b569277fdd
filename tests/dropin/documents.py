"""A declared list of documents, whose viewers are in OpenFGA."""

from support.databases import Database
from support.openfga import Store

PATH = "/documents"
ANN = {"X-User": "ann"}

_VIEWER = {"viewer": {"directly_related_user_types": [{"type": "user"}]}}
MODEL = {
    "schema_version": "1.1",
    "type_definitions": [
        {"type": "user"},
        {"type": "doc", "relations": {"viewer": {"this": {}}}, "metadata": {"relations": _VIEWER}},
    ],
}


def viewer(document: int, user: str = "ann") -> str:
    return f"user:{user} viewer doc:{document}"


def documents(database: Database, count: int, store: Store, **openfga) -> dict:
    """Fill the table, and return the configuration that lists it by id."""
    database.execute("CREATE TABLE document (id INTEGER PRIMARY KEY, title VARCHAR(20))")
    database.insert("document", ({"id": n, "title": str(n)} for n in range(count)))
    declared = {"name": "documents", "path": PATH, "from": "document", "key": "id"}
    declared |= {"fields": ["id", "title"], "sorts": {"id": ["id asc"]}}
    return {
        "database": database.url,
        "cursor_keys": ["a key that is long enough for cursors"],
        "auth": {"header": "X-User"},
        "openfga": store.settings | openfga,
        "lists": [declared | {"permission": {"type": "doc", "relation": "viewer"}}],
    }


def ids(rows: list[dict]) -> list:
    return [row["id"] for row in rows]
