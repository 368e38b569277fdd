"""Declared lists: against the peers, and at depth."""

from dataclasses import replace
from itertools import chain

from bench import rivals
from bench.load import EFFORT, Contender, Request, compare, race, rss_megabytes
from bench.stage import CALLERS, DOCUMENTS, Stage, caller, contender, positions
from support.databases import Database
from support.keysetd import Keysetd
from support.openfga import Store
from support.programs import wait_for

PATH = "/documents"
GUARDED = DOCUMENTS | {"permission": {"type": "document", "relation": "viewer"}}


def typed(name: str, relation: str, user: dict) -> dict:
    allowed = {relation: {"directly_related_user_types": [user]}}
    return {"type": name, "relations": {relation: {"this": {}}}, "metadata": {"relations": allowed}}


MODEL = {
    "schema_version": "1.1",
    "type_definitions": [
        {"type": "user"},
        typed("group", "member", {"type": "user"}),
        typed("folder", "viewer", {"type": "group", "relation": "member"}),
        typed("document", "viewer", {"type": "group", "relation": "member"}),
    ],
}


def places_of(server: Keysetd, count: int = 50) -> list:
    """Each caller takes strides of a different length, so that no two ask for the same page."""
    return [
        place
        for number in range(CALLERS)
        for place in positions(server, PATH, caller(f"half{number}"), count, 1000 - 7 * number)
    ]


def public_list(stage: Stage, database: Database) -> tuple[Contender, list]:
    server = stage.declared(database, [DOCUMENTS])
    places = places_of(server)
    return contender("keysetd", server, [request for request, _ in places], database), places


def public(stage: Stage) -> None:
    """A public list with JWT login, against bare and PostGraphile."""
    for kind in EFFORT.kinds:
        database = stage.documents(kind)
        ours, places = public_list(stage, database)
        bare = rivals.bare(stage, database, ours, places)
        if kind != "postgres":
            race(f"A public list on {kind}", [ours, bare])
            compare(ours, bare, "0.5" if kind == "sqlite" else "0.7")
            continue
        graphql = rivals.postgraphile(stage, database, ours, places)
        busy = [replace(c, name=f"{c.name}, 64", connections=64, runs=[]) for c in (ours, bare)]
        race("A public list on postgres, with 16 and 64 connections", [ours, bare, graphql, *busy])
        compare(ours, bare, "0.8")
        compare(*busy, "1")
        compare(ours, graphql, "3")


def half_visible_store(stage: Stage, other_tuples=()) -> Store:
    """Each odd row is shared with one group, which holds all the callers."""
    members = ((f"user:half{number}", "member", "group:half") for number in range(CALLERS))
    grants = (("group:half#member", "viewer", f"document:{i}") for i in range(1, stage.rows + 1, 2))
    return stage.store(MODEL, chain(other_tuples, members, grants))


def indexed(stage: Stage, database: Database, **openfga) -> Keysetd:
    """/readyz passes on BatchCheck alone, so wait for the log to tell of the index."""
    server = stage.declared(database, [GUARDED], openfga=openfga)
    wait_for(lambda: "the index holds" in server.output, "the tuple index", 600)
    return server


def add_equivalent_policy(stage: Stage, database: Database) -> None:
    """The grants of half_visible_store() as tables, which a policy applies to the role `reader`."""
    database.execute(f"""
        CREATE ROLE reader;
        CREATE SCHEMA access;
        CREATE TABLE access.member (user_id TEXT, group_id INT, PRIMARY KEY (user_id, group_id));
        CREATE TABLE access.viewer (id BIGINT, group_id INT, PRIMARY KEY (id, group_id));
        INSERT INTO access.member SELECT 'half' || n, 1 FROM generate_series(0, {CALLERS - 1}) n;
        INSERT INTO access.viewer SELECT id, 1 FROM document WHERE mod(id, 2) = 1;
        GRANT USAGE ON SCHEMA access TO reader;
        GRANT SELECT ON document, access.member, access.viewer TO reader;
        ALTER TABLE document ENABLE ROW LEVEL SECURITY;
        -- OFFSET keeps Postgres from listing all of the caller's rows for each page.
        CREATE POLICY shared ON document USING (EXISTS (
            SELECT FROM access.viewer v WHERE v.id = document.id AND v.group_id = ANY (ARRAY(
                SELECT group_id FROM access.member
                WHERE user_id = current_setting('jwt.claims.sub'))) OFFSET 0));
        ANALYZE access.member, access.viewer;
    """)
    stage.settle(database)


def permissions(stage: Stage) -> None:
    """Half of the rows visible, against the public list, the usual way and PostGraphile."""
    database = stage.documents("postgres")
    add_equivalent_policy(stage, database)
    store = half_visible_store(stage)
    servers = {
        "with datastore": indexed(stage, database, **store.through("datastore")),
        "through the API": indexed(stage, database, **store.settings),
        "with max_staleness": indexed(
            stage, database, **store.through("datastore"), max_staleness="1s"
        ),
        "with BatchCheck": stage.declared(
            database, [GUARDED], openfga=store.settings | {"max_tuples": 0}
        ),
    }
    places = places_of(servers["with datastore"])
    requests = [request for request, _ in places]
    ours = [contender(name, s, requests, database, store.server) for name, s in servers.items()]
    usual = rivals.usual_way(stage, database, store, ours[0], places)
    with_policy = rivals.postgraphile(stage, database, ours[0], places, "reader")
    open_list = replace(public_list(stage, database)[0], name="the public list")
    race("Half of the rows visible, on Postgres", [*ours, usual, with_policy, open_list])
    compare(ours[0], open_list, "0.75")
    compare(ours[0], with_policy, "6")
    compare(ours[0], usual, "20")
    for each in ours[1:]:
        compare(each, open_list)


SORTS = {  # the terms, and the index that holds them
    "recent": (["updated_at desc"], None),
    "mixed": (["pinned desc", "title asc"], "pinned DESC, title, id"),
    "nulls": (["score asc"], "score, id"),
    "nulls_other_end": (["score desc nulls {other}"], None),
    "expression": (["lower(title)"], "(lower(title)), id"),
}


def every_sort(stage: Stage, kind: str) -> tuple[Database, Keysetd, list[str]]:
    database = stage.documents(kind)
    sorts = {}
    for name, (terms, columns) in SORTS.items():
        if (kind, name) == ("mariadb", "expression"):  # It has no index on an expression.
            continue
        if columns:
            database.execute(f"CREATE INDEX by_{name} ON document ({columns})")
        sorts[name] = [t.format(other="last" if database.is_postgres else "first") for t in terms]
    stage.settle(database, "document")
    return database, stage.declared(database, [DOCUMENTS | {"sorts": sorts}]), list(sorts)


def depth(stage: Stage) -> None:
    """The last pages of a walk against the first, for every kind of sort."""
    for kind in EFFORT.kinds:
        database, server, sorts = every_sort(stage, kind)
        pairs = []
        for sort in sorts:
            strides = positions(server, PATH, caller("a"), stage.rows // 1000, 1000, sort=sort)
            *_, (near_the_end, _) = strides
            cursor = near_the_end.target.partition("cursor=")[2].partition("&")[0]
            ends = {"first": (None, 5), "last": (cursor, 49)}
            for name, (start, count) in ends.items():
                pages = server.pages(PATH, caller("a"), sort=sort, cursor=start)
                cursors = [p["next_cursor"] for _, p in zip(range(count), pages, strict=False)][-5:]
                requests = [Request.get(PATH, caller("a"), sort=sort, cursor=c) for c in cursors]
                pairs.append(contender(f"{sort}, {name}", server, requests, database))
        race(f"Pages 2 to 6 and the last five, on {kind}", pairs)
        for first, last in zip(pairs[::2], pairs[1::2], strict=True):
            compare(first, last, "at most 1.2")


def shapes(stage: Stage) -> None:
    """Small and large pages, backward paging and filters, one request at a time."""
    filters = {"since": "updated_at >= :since", "ids": "id IN (:ids)", "q": {"contains": ["title"]}}
    for kind in EFFORT.kinds:
        database = stage.documents(kind)
        server = stage.declared(database, [DOCUMENTS | {"filters": filters}])
        me = caller("a")
        *_, (deep, _) = positions(server, PATH, me, 20, 1000)
        queries = {
            "20 rows": {},
            "1 row": {"page_size": 1},
            "1,000 rows": {"page_size": 1000},
            "backward": {"cursor": deep.send(server.url)["prev_cursor"]},
            "a range": {"since": "2025-01-02"},
            "one of 100 ids": {"ids": list(range(1, 100_000, 1000))},
            "contains, rare": {"q": "7777"},
        }
        requests = {name: [Request.get(PATH, me, **query)] for name, query in queries.items()}
        each = [contender(name, server, r, database, connections=1) for name, r in requests.items()]
        race(f"One connection on {kind}", each)


def connections(stage: Stage) -> None:
    """A thousand connections."""
    ours, _ = public_list(stage, stage.documents("postgres"))
    crowd = replace(ours, name="1,000 connections", connections=1000, runs=[])
    race("A public list on Postgres", [replace(ours, name="16 connections"), crowd])
    print(f"- p99 / p50: {crowd.typical('p99') / crowd.typical('p50'):.2f}; target at most 3")


def memory(stage: Stage) -> None:
    """Resident memory over ten pages for every row; pages of two, to be quick."""
    database = stage.documents("sqlite")
    ours, _ = public_list(stage, database)
    ours.requests = [replace(r, target=r.target + "&page_size=2") for r in ours.requests]
    print("\n## Memory, on SQLite\n\n| pages | RSS MB |\n|--:|--:|")
    pages = 0
    while pages < 10 * stage.rows:
        pages += ours.run(20)["pages"]
        print(f"| {pages:,} | {rss_megabytes(ours.pid):.1f} |", flush=True)
