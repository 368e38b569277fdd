"""What is run once or seldom."""

from bench import bisheng_lists
from bench.chart import milliseconds
from bench.load import EFFORT
from bench.stage import AS_SHIPPED, DOCUMENTS, Stage
from bisheng.world import ADMIN
from support import keysetd
from support.bulk import concat, fill
from support.keysetd import JWT_SECRET, Keysetd


def costs(stage: Stage, world, kind: str) -> dict[str, float]:
    documents = stage.documents(kind)
    auth = {"jwt": {"secret": JWT_SECRET}}
    config = {"database": documents.url, "auth": auth, "lists": [DOCUMENTS]}
    site = bisheng_lists.install(stage, world, kind, live=False)
    database, admin = site.database, site.client(ADMIN)
    path = concat(database, "'/1/'", "n", "'/'")
    named = {"dept_id": concat(database, "'d'", "n"), "name": "'department'", "path": path}
    fill(database, "department", 50_000, 2, id="n", parent_id="(n - n % 10) / 10", **named)

    actions = {
        "start and stop": lambda: Keysetd(config, AS_SHIPPED).stop(),
        "init": lambda: keysetd.run("init", documents.url, "document"),
        "check": lambda: keysetd.run("check", config=config),
        "migrate down": lambda: site.migrate("down"),
        "migrate up": lambda: site.migrate("up", "--with-columns"),
    }
    tree = milliseconds(lambda: admin.get("/departments/tree"), 5)
    return {name: milliseconds(act, 1) for name, act in actions.items()} | {"department tree": tree}


def commands(stage: Stage) -> None:
    """Start-up, the commands, and a tree of 50,000 departments."""
    world = bisheng_lists.installation()
    results = {kind: costs(stage, world, kind) for kind in EFFORT.kinds}
    print(f"\n## Milliseconds\n\n| | {' | '.join(results)} |\n|---{'|--:' * len(results)}|")
    for name in results[EFFORT.kinds[0]]:
        print(f"| {name} | " + " | ".join(f"{each[name]:,.0f}" for each in results.values()) + " |")
