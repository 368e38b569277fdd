"""BiSheng's lists under a model that has conditions."""

import json

from bisheng.site import EACH_LIST
from bisheng.world import ADMIN, World
from conditions.cel import condition
from dropin.live import following, store_of
from permission.driver import THIS, model
from support.programs import wait_for


def test_only_a_condition_on_bishengs_own_types_stops_them(install, openfga):
    world = World.plain(1)
    reader = world.add_user("reader")
    for target in "knowledge_library:2", "knowledge_space:1":
        world.grant(f"user:{reader}", "editor", target)
    store = store_of(world, openfga)
    rules = json.loads(world.model_file.read_bytes())
    rules["conditions"] = condition("on", "on", on="bool")
    rules["type_definitions"].append(
        model(report={"viewer": (THIS, "user?on")})["type_definitions"][1]
    )
    store.write_model(rules)
    site = install(world, **following(store))
    assert sum(len(site.client(reader).ids(path)) for path in EACH_LIST) == 2

    (group,) = (each for each in rules["type_definitions"] if each["type"] == "user_group")
    members = group["metadata"]["relations"]["member"]["directly_related_user_types"]
    members.append({"type": "user", "condition": "on"})
    store.write_model(rules)
    for path in EACH_LIST:
        assert site.client(reader).get(path).status == 503
        assert len(site.client(ADMIN).ids(path)) == 1
    wait_for(lambda: site.server.get("/readyz").status == 503, "/readyz to fail")
