"""Declared lists: against the peers, at depth, and for callers who see little."""

from dataclasses import replace

from bench import rivals
from bench.load import EFFORT, Contender, Request, compare, race, rss_megabytes
from bench.stage import CALLERS, DOCUMENTS, Stage, caller, contender, positions
from support.databases import Database
from support.keysetd import Keysetd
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


def places_of(server: Keysetd, group: str = "half", count: int = 50, step: int = 1000) -> list:
    """Each caller takes strides of a different length, so that no two ask for the same page."""
    return [
        place
        for number in range(CALLERS)
        for place in positions(server, PATH, caller(f"{group}{number}"), count, step - 7 * number)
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
        others = [rivals.bare(stage, database, ours, places)]
        if kind == "postgres":
            others.append(rivals.postgraphile(stage, database, ours, places))
        race(f"A public list on {kind}", [ours, *others])
        compare(ours, others[0], "0.5" if kind == "sqlite" else "0.7")
        if kind == "postgres":
            compare(ours, others[1], "3")
            compare(others[1], ours, "20", "rss")


def shares(stage: Stage, database: Database) -> dict[str, list[int]]:
    """The ids that each group may see."""
    oldest = "SELECT id FROM document ORDER BY updated_at, id LIMIT 5000"
    even = {"half": 2, "10%": 10, "1%": 100, "0.3%": 333, "0.1%": 1000}
    groups = {name: range(1, stage.rows + 1, step) for name, step in even.items()}
    return groups | {
        "100 rows": range(1, stage.rows + 1, stage.rows // 100),
        "none": [],
        "far end": [row[0] for row in database.query(oldest)],
    }


def slug(group: str) -> str:
    return group.replace(" ", "-").replace("%", "pc")


def guarded_store(stage: Stage, groups: dict, other_tuples=()):
    def tuples():
        yield from other_tuples
        for name, ids in groups.items():
            members = (f"user:{slug(name)}{number}" for number in range(CALLERS))
            yield from ((user, "member", f"group:{slug(name)}") for user in members)
            yield from ((f"group:{slug(name)}#member", "viewer", f"document:{i}") for i in ids)

    return stage.store(MODEL, tuples())


def indexed(stage: Stage, database: Database, **openfga) -> Keysetd:
    """/readyz passes on BatchCheck alone, so wait for the log to tell of the index."""
    server = stage.declared(database, [GUARDED], openfga=openfga)
    wait_for(lambda: "the index holds" in server.output, "the tuple index", 600)
    return server


def permissions(stage: Stage) -> None:
    """Half of the rows visible, against the usual way; then ever smaller shares."""
    database = stage.documents("postgres")
    groups = shares(stage, database)
    store = guarded_store(stage, groups)
    fresh = indexed(stage, database, **store.settings)
    stale = indexed(stage, database, **store.settings, max_staleness="1s")
    remote = stage.declared(database, [GUARDED], openfga=store.settings | {"max_tuples": 0})

    places = places_of(fresh)
    requests = [request for request, _ in places]
    servers = {"keysetd": fresh, "with max_staleness": stale, "with BatchCheck": remote}
    ours = [contender(name, s, requests, database, store.server) for name, s in servers.items()]
    usual = rivals.usual_way(stage, database, store, ours[0], places)
    open_list = replace(public_list(stage, database)[0], name="the public list")
    race("Half of the rows visible, on Postgres with OpenFGA", [*ours, usual, open_list])
    compare(ours[0], usual, "20")
    compare(ours[2], usual)
    compare(ours[1], open_list, "0.6")

    for label, server in list(servers.items())[:2]:
        callers = []
        for name, ids in groups.items():
            firsts = [Request.get(PATH, caller(f"{slug(name)}{n}")) for n in range(CALLERS)]
            assert len(firsts[0].send(server.url)["data"]) == min(len(ids), 20)
            later = places_of(server, slug(name), count=3, step=160) if len(ids) > 600 else []
            requests = firsts + [request for request, _ in later]
            callers.append(contender(name, server, requests, database, store.server, connections=1))
        race(f"One connection, by the share that the caller sees: {label}", callers)
        targets = {"1%": "10", "100 rows": "10", "none": "10", "far end": "100"}
        for each in callers[1:]:
            compare(callers[0], each, f"at most {targets.get(each.name, 30)}")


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
