"""Logos and thumbnails are signed just as MinIO's own client signs them."""

from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qs, urlsplit

import pytest
from minio import Minio

from bisheng.site import APPS, children
from bisheng.world import ADMIN, FOLDER, SPACE, World

OBJECTS = (
    *("icon/a.png", "/icon/rooted.png", "a b+c&d=e?f#g.png", "图标/é😀.png", "100%/%41.png"),
    *("~-_.!*'();:@$,[]", 'quote"back\\slash\ttab', "two//slashes/"),
)
STOCK = {"HOST": "minio:9000", "BUCKET": "bisheng", "REGION": "us-east-1"}
OTHER = {"HOST": "files.example", "BUCKET": "public.files", "REGION": "cn-north-1"}


@pytest.fixture
def world():
    world = World.minimal()
    world.add("knowledge", type=SPACE)
    for name in OBJECTS:
        world.add("flow", name=name, logo=name)
        world.add("assistant", name=name, logo=name)
        world.add("knowledgefile", knowledge_id=1, file_name=name, thumbnails=name)
    return world


def links(site) -> list[tuple[str, str]]:
    admin = site.client(ADMIN)
    apps = [(row["name"], row["logo"]) for row in admin.walk(APPS) + admin.walk("/assistant")]
    return apps + [(row["file_name"], row["thumbnails"]) for row in admin.walk(children(1))]


@pytest.mark.parametrize(
    "given, keys", [({}, ("minioadmin", "minioadmin")), (OTHER, ("a+b/c=", "sé/cret+" * 12))]
)
def test_signatures(install, world, given, keys):
    variables = given | {"ACCESS_KEY": keys[0], "SECRET_KEY": keys[1]}
    site = install(world, **{f"KEYSETD_MINIO_{name}": v for name, v in variables.items()})
    minio = given or STOCK
    signer = Minio(minio["HOST"], *keys, region=minio["REGION"])  # With a region it calls nobody.
    found = links(site)
    assert len(found) == 4 * len(OBJECTS)
    for name, link in found:
        stamp = parse_qs(urlsplit(link).query)["X-Amz-Date"][0]
        date = datetime.strptime(stamp, "%Y%m%dT%H%M%S%z")
        assert timedelta(0) <= datetime.now(timezone.utc) - date < timedelta(hours=2)
        url = signer.presigned_get_object(
            minio["BUCKET"], name.removeprefix("/"), request_date=date
        )
        assert link == url.removeprefix(f"https://{minio['HOST']}")


def test_what_is_not_signed(install):
    world = World.plain(1)
    world.add("flow", name="empty", logo="")
    world.add("assistant", name="keyless", logo="/icon/a b.png")
    world.add("knowledgefile", knowledge_id=1, file_name="d", file_type=FOLDER, thumbnails="a b")
    assert dict(links(install(world))) == {
        "workflow": "",
        "empty": "",
        "keyless": "/bisheng/icon/a%20b.png",
        "file.pdf": "",
        "d": "a b",
    }
