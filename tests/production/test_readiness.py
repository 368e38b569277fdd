"""An outage that reaches every replica takes out of service only those that it makes useless."""

from declared.setting import model
from production import rig
from production.rig import ANN, assert_refused, assert_walks, configuration
from support.openfga import OpenFGA


def test_lists_without_openfga_keep_a_server_ready_through_its_outage(sqlite, serve):
    with OpenFGA() as openfga:
        settings = configuration(sqlite, openfga=openfga.store(model("doc")).settings)
        public = settings["lists"][0]
        guarded = public | {"name": "docs", "permission": {"type": "doc", "relation": "viewer"}}
        mixed, dependent = (
            serve(settings | {"lists": each}) for each in ([public, guarded], [guarded])
        )
        for server in (mixed, dependent):
            rig.await_ready(server)

    for server in (mixed, dependent):
        assert_refused(server.get("/docs", ANN), 503, "permissions_unavailable")
    assert_refused(dependent.get("/readyz"), 503, "permissions_unavailable")
    assert mixed.get("/readyz").status == 200
    assert_walks(mixed)

    never_loaded = serve(settings | {"lists": [public, guarded]})
    assert_refused(never_loaded.get("/readyz"), 503, "permissions_unavailable")
