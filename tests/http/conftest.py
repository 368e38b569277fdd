import pytest


@pytest.fixture(scope="session")
def notes(databases):
    """Makes a configuration in which /notes has the caller's own notes, and /everyone all."""
    with databases.fresh("sqlite") as database:
        database.execute("CREATE TABLE note (id INTEGER PRIMARY KEY, author TEXT, topic TEXT)")
        authors = ["ann", "bob", "zoë"]
        topics = ["a b", "a+b", "a/b", "100%", "é", "a&b=c"]
        database.insert(
            "note", ({"id": i, "author": authors[i % 3], "topic": topics[i % 6]} for i in range(60))
        )
        table = {"from": "note", "key": "id", "fields": ["id", "author", "topic"]}
        table["permission"] = "public"
        filters = {"topic": "topic IN (:topic)"}

        def configure(auth, **settings) -> dict:
            lists = [
                table | {"name": "everyone", "filters": filters},
                table | {"name": "topics", "path": "/topics/{topic}", "where": "topic = :topic"},
                table | {"name": "first", "path": "/topics/first", "where": "id = 0"},
            ]
            if auth != "none":
                lists.append(table | {"name": "notes", "where": "author = :sub"})
            basics = {"database": database.url, "cursor_keys": ["k" * 32], "lists": lists}
            return basics | {"auth": auth} | settings

        yield configure


@pytest.fixture(scope="session")
def caller():
    """Who a server takes the sender of these headers for; or else the status of its refusal."""

    def ask(server, headers: dict) -> str | int:
        answer = server.get("/notes", headers, page_size=1)
        return answer.page["data"][0]["author"] if answer.status == 200 else answer.status

    return ask
