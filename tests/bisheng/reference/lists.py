"""The three lists, whole and unpaged. Parameters are taken to be valid."""

import re
import unicodedata
from collections import Counter
from operator import itemgetter

from bisheng.reference.rights import APP_LEVELS, Rights, item_kind
from bisheng.world import FILE, FOLDER, SPACE, prefix

LIBRARY_IDS = (
    "view_kb use_kb edit_kb delete_kb manage_kb_owner manage_kb_manager manage_kb_viewer"
).split()
EXTENSIONS = "pdf docx doc xlsx xls csv pptx ppt jpg jpeg png bmp md txt html ofd".split()

LIBRARY_COLUMNS = """id user_id tenant_id name type description model collection_name index_name
    state auto_tag_library_id metadata_fields create_time update_time"""
FILE_COLUMNS = """id user_id user_name knowledge_id thumbnails file_name file_type file_source level
    file_level_path abstract file_size md5 parse_type split_rule preview_file_object_name
    bbox_object_name status object_name user_metadata remark file_encoding simhash similar_status
    updater_id updater_name tenant_id create_time update_time"""


class Refused(Exception):
    """Its argument is BiSheng's error code."""


def answer(rights: Rights, path: str, query: dict) -> list[dict]:
    if path == "/knowledge":
        return libraries(rights, **query)
    if path == "/workflow/list":
        return apps(rights, **query)
    return children(rights, int(path.split("/")[3]), **query)


def fold(text: str | None) -> str:
    """Blind to case, accents and width, much as utf8mb4_unicode_ci is."""
    decomposed = unicodedata.normalize("NFKD", text or "").casefold()
    return "".join(c for c in decomposed if not unicodedata.combining(c))


def contains(text: str | None, part: str) -> bool:
    return fold(part) in fold(text)


def ordered(rows: list[dict], *terms) -> list[dict]:
    """Each term is a column or a function of the row, and whether it descends."""
    for key, descending in reversed(terms):
        rows = sorted(rows, key=key if callable(key) else itemgetter(key), reverse=descending)
    return rows


def pick(row: dict, columns: str) -> dict:
    return {
        name: row[name].replace(" ", "T") if name.endswith("_time") else row.get(name)
        for name in columns.split()
    }


def user_name(rights: Rights, row: dict, unknown):
    names = {user["user_id"]: user["user_name"] for user in rights.world.rows["user"]}
    return names.get(row["user_id"], unknown)


def tags(rights: Rights, row: dict, resource_type: int | None = None) -> list[dict]:
    known = {tag["id"]: pick(tag, "id name") for tag in rights.rows("tag")}
    return [
        known[link["tag_id"]]
        for link in rights.rows("taglink")
        if link["resource_id"] == str(row["id"])
        and resource_type in (None, link["resource_type"])
        and link["tag_id"] in known
    ]


# /knowledge


def pinyin_key(row: dict) -> tuple:
    starts_with_letter = re.match("[A-Za-z]", row["name"])
    return not starts_with_letter, row["name"].rstrip(" ").upper().encode("gbk", "replace")


def libraries(
    rights, permission_id="use_kb", name="", type=0, sort_by="update_time", preferred_ids=""
):
    in_files = {
        file["knowledge_id"]
        for file in rights.rows("knowledgefile")
        if name and contains(file["file_name"], name)
    }
    found = []
    for row in rights.rows("knowledge"):
        described = contains(row["name"], name) or contains(row.get("description"), name)
        if row["type"] != type or not (described or row["id"] in in_files):
            continue
        if rights.created(row):
            held = LIBRARY_IDS
        elif rights.is_admin or rights.is_listed("can_read", "knowledge_library", row):
            held = sorted(rights.on("knowledge_library", row) & set(LIBRARY_IDS))
        else:
            continue
        if permission_id in held:
            found.append(
                pick(row, LIBRARY_COLUMNS)
                | {
                    flag: bool(row[flag])
                    for flag in ("is_released", "is_shared", "auto_tag_enabled")
                }
                | {
                    "auth_type": row["auth_type"].lower(),
                    "user_name": user_name(rights, row, str(row["user_id"])),
                    "is_pinned": False,
                    "permission_ids": held,
                    "copiable": "edit_kb" in held,
                }
            )
    pinned = {piece.strip() for piece in preferred_ids.split(",")}
    by_time = sort_by != "name"
    return ordered(
        found,
        (lambda row: str(row["id"]) in pinned, True),
        (sort_by if by_time else pinyin_key, by_time),
        ("id", by_time),
    )


# /workflow/list


def is_candidate(rights: Rights, kind: str, row: dict, need: str) -> bool:
    relations = {"edit_app": "can_edit", "delete_app": "can_delete"}
    relations |= dict.fromkeys(APP_LEVELS[2].split(), "can_manage")
    return rights.is_listed(relations.get(need, "can_read"), kind, row) or any(
        rights.matches_me(binding) and need in rights.granted(kind, binding["relation"], binding)
        for binding in rights.bindings[f"{kind}:{row['id']}"]
    )


def describe_app(rights: Rights, row: dict) -> dict:
    versions = [
        pick(version, "id flow_id name description is_current create_time update_time")
        | dict.fromkeys(("data", "user_id", "original_version_id", "tenant_id"))
        | {"flow_type": 10, "is_delete": 0}
        for version in rights.rows("flowversion")
        if version["flow_id"] == row["id"] and version["is_delete"] == 0
    ]
    tag_constants = {"business_type": "application", "user_id": 0}
    tag_constants |= dict.fromkeys(("business_id", "tenant_id", "create_time", "update_time"))
    return pick(row, "id name description flow_type user_id status create_time update_time") | {
        "logo": "",
        "user_name": user_name(rights, row, row["user_id"]),
        "version_list": ordered(versions, ("id", True)),
        "tags": [tag | tag_constants for tag in tags(rights, row)],
    }


def apps(
    rights, name="", tag_id=0, flow_type=None, status=None, managed=False, permission_id="use_app"
):
    need = "edit_app" if managed else permission_id
    rows = [row for row in rights.rows("flow") if row["flow_type"] in (5, 10)] + [
        row | {"flow_type": 5, "description": row.get("desc")}
        for row in rights.rows("assistant")
        if not row["is_delete"]
    ]
    tagged = {
        link["resource_id"]
        for link in rights.rows("taglink")
        if link["tag_id"] == tag_id and link["resource_type"] in (3, 5)
    }
    found = []
    for row in rows:
        if not contains(row["name"], name) or (tag_id and row["id"] not in tagged):
            continue
        if flow_type not in (None, row["flow_type"]) or status not in (None, row["status"]):
            continue
        kind = "workflow" if row["flow_type"] == 10 else "assistant"
        held = rights.on(kind, row)
        if rights.is_admin or (need in held and is_candidate(rights, kind, row, need)):
            found.append(describe_app(rights, row) | {"write": "edit_app" in held})
    return ordered(found, ("update_time", True), ("id", True))


# /knowledge/space/{id}/children


def extension_rank(row: dict) -> int:
    name = row["file_name"].lower()
    return next((rank for rank, e in enumerate(EXTENSIONS, 1) if name.endswith("." + e)), 999)


def file_order(field: str, descending: bool) -> list[tuple]:
    if field == "update_time":
        return [("update_time", descending), ("id", descending)]
    keys = {
        "file_type": lambda row: (row["file_type"], extension_rank(row)),
        "file_name": lambda row: fold(row["file_name"]),
        "file_size": lambda row: (row["file_size"] is not None, row["file_size"]),
    }
    return [(keys[field], descending), ("update_time", True), ("id", True)]


def statuses_below(folder: dict, items: list[dict]) -> Counter:
    return Counter(
        item["status"]
        for item in items
        if item["file_type"] == FILE
        and f"{item['file_level_path']}/".startswith(prefix(folder) + "/")
    )


def describe_item(rights: Rights, row: dict, below: Counter) -> dict:
    if row["file_type"] == FOLDER:
        return pick(row, FILE_COLUMNS) | {
            "success_file_num": below[2],
            "processing_file_num": below[1] + below[4] + below[5],
            "has_failed_files": below[3] + below[7] > 0,
        }
    versions = rights.world.rows["knowledge_document_version"]
    own = next((v for v in versions if v["knowledge_file_id"] == row["id"] and v["is_primary"]), {})
    return pick(row, FILE_COLUMNS) | {
        "thumbnails": "",
        "tags": tags(rights, row, resource_type=8),
        "version_no": own.get("version_no"),
        "is_multi_version": sum(v["document_id"] == own.get("document_id") for v in versions) > 1,
        "has_similar": row["similar_status"] == 1,
    }


def enter(rights: Rights, space_id: int, parent_id: int) -> tuple[dict, dict | None, list[dict]]:
    """The space, the parent folder if any, and all the space's rows."""
    space = next((row for row in rights.rows("knowledge") if row["id"] == space_id), None)
    if not space or space["type"] != SPACE:
        raise Refused(18000)
    if not rights.may_enter(space):
        raise Refused(18040)
    items = [row for row in rights.rows("knowledgefile") if row["knowledge_id"] == space_id]
    if not parent_id:
        return space, None, items
    parent = next((row for row in items if row["id"] == parent_id), None)
    if not parent or parent["file_type"] != FOLDER:
        raise Refused(18010)
    if "view_folder" not in rights.within(space, parent):
        raise Refused(18040)
    return space, parent, items


def children(
    rights,
    space_id,
    parent_id=0,
    file_ids=(),
    order_field="file_type",
    order_sort="asc",
    file_status=(),
    file_type=None,
):
    space, parent, items = enter(rights, space_id, parent_id)
    inherited = rights.within(space, parent)
    versions = rights.world.rows["knowledge_document_version"]
    superseded = {version["knowledge_file_id"] for version in versions if not version["is_primary"]}
    found = []
    for row in items:
        if (row["file_level_path"] or "") != (prefix(parent) if parent else ""):
            continue
        if row["id"] in superseded or file_type not in (None, row["file_type"]):
            continue
        if file_ids and row["id"] not in file_ids:
            continue
        below = statuses_below(row, items) if row["file_type"] == FOLDER else Counter()
        if file_status and not {row["status"], *below} & set(file_status):
            continue
        need = "view_folder" if row["file_type"] == FOLDER else "view_file"
        if rights.bindings[f"{item_kind(row)}:{row['id']}"]:
            visible = need in rights.within(space, row)
        else:
            visible = rights.created(row) or need in inherited
        if visible:
            found.append(describe_item(rights, row, below))
    return ordered(found, *file_order(order_field, order_sort.lower() == "desc"))
