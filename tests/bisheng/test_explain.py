"""`keysetd explain` on BiSheng's lists."""

import json

from bisheng.site import CONFIG, Site
from bisheng.world import ADMIN, World
from support.keysetd import run


def test_a_page_is_explained_but_not_a_row(databases, tmp_path):
    world = World.minimal()
    world.add("knowledge")
    with databases.fresh("sqlite") as database:
        site = Site(world, database, tmp_path)
        site.load()

        def explain(*words, status: int | None):
            claims = {"sub": json.dumps(world.subject_claim(ADMIN))}
            arguments = ["knowledge", "--claims", json.dumps(claims), *words]
            return run("explain", *arguments, config=CONFIG, env=site.environment, status=status)

        page = explain(status=0).stdout
        assert "rows returned: 1\n" in page and "FROM knowledge" in page.replace("`", "")
        assert "only a declared list" in explain("--key", "1", status=2).stderr
        assert "answer: {" in explain("cursor=x", status=None).stdout
