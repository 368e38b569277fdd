"""The tables, tuples and lists, and the rules that say who sees which row."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from support.servers import PASSWORD

IDS = range(1, 3001)
FOLDERS = range(60)
TEAMS = range(3)
STATUSES = ("draft", "open", "closed")
# The share of the grants that each user has. They differ so that every strategy gets used.
USERS = {"ann": 0.9, "bob": 0.5, "cy": 0.2, "di": 0.05, "ed": 0.02, "flo": 0.005}
LARGE_ROWS = 100


class Row(NamedTuple):
    id: int
    folder: int
    owner: str | None
    status: str
    version: int

    def shown(self) -> dict:
        return {"id": self.id, "status": self.status, "version": self.version, "body": self.body}

    def stored(self) -> dict:
        return self._asdict() | {"rank": rank(self.id), "body": self.body}

    @property
    def body(self) -> str:
        """It is long enough for an export to have several parts."""
        return f"{self.id}-{self.version}." * 120


def rank(id: int) -> int:
    return id * 7919 % 500


def random_row(random: Random, id: int, version: int) -> Row:
    owner = random.choice(list(USERS)) if random.random() < 0.02 else None
    return Row(id, random.choice(FOLDERS), owner, random.choice(STATUSES), version)


ORDERS = {"id": list(IDS), "rank": sorted(IDS, key=lambda id: (rank(id), id), reverse=True)}

TABLE = """
CREATE TABLE {0} (id int PRIMARY KEY, rank int NOT NULL, folder int NOT NULL, owner text,
                  status text NOT NULL, version int NOT NULL, body text NOT NULL);
CREATE INDEX ON {0} (rank, id);
CREATE INDEX {0}_by_folder ON {0} (folder, rank, id);
CREATE INDEX ON {0} (owner, rank, id);
"""
OTHER_TABLES = f"""
CREATE TABLE member (login text, folder int, PRIMARY KEY (login, folder));
CREATE TABLE large AS SELECT generate_series(1, {LARGE_ROWS}) AS id;
ALTER TABLE large ADD PRIMARY KEY (id);

CREATE ROLE server LOGIN PASSWORD '{PASSWORD}';
CREATE ROLE reader ROLE server;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO server, reader;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes TO reader USING (owner = current_setting('app.login')
    OR folder IN (SELECT folder FROM member WHERE login = current_setting('app.login')));
"""


def _type(name: str, direct: dict[str, list], **rewrites) -> dict:
    types = {relation: {"directly_related_user_types": each} for relation, each in direct.items()}
    relations = {relation: {"this": {}} for relation in direct} | rewrites
    return {"type": name, "relations": relations, "metadata": {"relations": types}}


def _item_type(name: str) -> dict:
    """define viewer: ([user] or owner or viewer from parent) but not blocked"""
    owner, viewer, blocked = ({"relation": each} for each in ("owner", "viewer", "blocked"))
    inherited = {"tupleset": {"relation": "parent"}, "computedUserset": viewer}
    grants = [{"this": {}}, {"computedUserset": owner}, {"tupleToUserset": inherited}]
    rule = {"base": {"union": {"child": grants}}, "subtract": {"computedUserset": blocked}}
    direct = {relation: [{"type": "user"}] for relation in ("viewer", "owner", "blocked")}
    return _type(name, direct | {"parent": [{"type": "folder"}]}, viewer={"difference": rule})


MODEL = {
    "schema_version": "1.1",
    "type_definitions": [
        {"type": "user"},
        _type("team", {"member": [{"type": "user"}]}),
        _type("folder", {"viewer": [{"type": "user"}, {"type": "team", "relation": "member"}]}),
        _item_type("file"),
        _item_type("document"),
    ],
}

# Each group maps its facts to the share of the time for which they hold.
MEMBERSHIPS = [{(user, folder): share for user, share in USERS.items() for folder in FOLDERS}]
TUPLES = [
    {f"user:{user} member team:{n}": share for user, share in USERS.items() for n in TEAMS},
    {f"user:{user} viewer folder:{n}": share for user, share in USERS.items() for n in FOLDERS},
    {f"team:{team}#member viewer folder:{n}": 0.1 for team in TEAMS for n in FOLDERS},
    {f"folder:{id % len(FOLDERS)} parent file:{id}": 0.9 for id in IDS},
    {
        f"user:{user} {relation} {type}:{id}": 0.1
        for user in USERS
        for relation in ("viewer", "blocked")
        for type in ("file", "document")
        for id in IDS[::25]
    },
]


class Caller:
    """What one user sees, if `grants` tells which grants hold and `denials` which denials."""

    def __init__(self, user: str, grants: Callable[..., bool], denials: Callable[..., bool]):
        self.user, self.grants, self.denials = user, grants, denials
        teams = [f"team:{n}#member" for n in TEAMS if grants(f"user:{user} member team:{n}")]
        self.viewer_of = {
            folder
            for folder in FOLDERS
            if any(grants(f"{who} viewer folder:{folder}") for who in (f"user:{user}", *teams))
        }
        self.member_of = {folder for folder in FOLDERS if grants((user, folder))}

    def news(self, _: Row) -> bool:
        return True

    def files(self, row: Row) -> bool:
        folder = row.id % len(FOLDERS)
        inherits = folder in self.viewer_of and self.grants(f"folder:{folder} parent file:{row.id}")
        return self._views(f"file:{row.id}", inherits)

    def documents(self, row: Row) -> bool:
        inherits = row.folder in self.viewer_of or row.owner == self.user
        return self._views(f"document:{row.id}", inherits)

    def messages(self, row: Row) -> bool:
        return row.folder in self.member_of

    def notes(self, row: Row) -> bool:
        return row.folder in self.member_of or row.owner == self.user

    def _views(self, object: str, inherits: bool) -> bool:
        is_granted = inherits or self.grants(f"user:{self.user} viewer {object}")
        return is_granted and not self.denials(f"user:{self.user} blocked {object}")


# Each list reads the table of its name, and follows the method of Caller with that name.
LISTS = {
    "news": "public",
    "files": {"type": "file", "relation": "viewer"},
    "documents": {
        "type": "document",
        "relation": "viewer",
        "row_relations": {"parent": "folder:{folder}", "owner": "user:{owner}"},
    },
    "messages": {"column": "folder", "allowed": "SELECT folder FROM member WHERE login = :sub"},
    "notes": {"row_security": {"role": "reader", "settings": {"app.login": "{sub}"}}},
}
WITH_OPENFGA = ("files", "documents")
WITH_MEMBERSHIPS = ("messages", "notes")


def declared_lists() -> list[dict]:
    shared = {
        "fields": ["id", "status", "version", "body"],
        "sorts": {"id": ["id"], "rank": ["rank desc"]},
        "filters": {"status": "status IN (:status)"},
        "count": {"by": ["status"]},
        "export": True,
        "item": True,
    }
    lists = {name: shared | {"permission": permission} for name, permission in LISTS.items()}
    lists["large"] = {
        "path": "/large/{size}",
        "fields": ["id", {"filler": "repeat('~', :size)"}],
        "permission": "public",
    }
    return [{"name": name, "from": name, "key": "id", **own} for name, own in lists.items()]
