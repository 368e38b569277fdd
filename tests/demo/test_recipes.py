"""The manual's recipes run as they are printed, against the demo."""

import json
import os
import re

import pytest

from support.browser import run
from support.keysetd import BINARY
from support.programs import ROOT, require

pytestmark = pytest.mark.xdist_group("demo")

# These lines follow the recipe. tsc fails if a line that should be an error is not one.
MORE_TYPESCRIPT = """
const bob = clientFor(BOB);
console.log((await bob.POST("/documents:count")).data?.count);
const lines = await bob.POST("/documents:export", { body: { sort: "recent" }, parseAs: "text" });
console.log(JSON.parse(lines.data!.split("\\n")[0]).id);
const path = { space_id: 1 };
const files = await bob.GET("/space/{space_id}/children", { params: { path } });
console.log(files.data?.data[0].file_name);

export function mistakes() {
  // @ts-expect-error
  client.GET("/documents", { params: { query: { sort: "size" } } });
  // @ts-expect-error
  client.POST("/documents:count", { body: { by: ["title"] } });
  // @ts-expect-error
  client.GET("/documents/{key}", { params: { path: { key: "seven" } } });
  // @ts-expect-error
  return rows[0].tilte;
}
"""


def blocks(demo, page: str, language: str) -> list[str]:
    text = (ROOT / "docs" / page).read_text().replace("http://127.0.0.1:8080", demo.url)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def test_pandas_reads_an_export(demo, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    [recipe] = blocks(demo, "counts-and-exports.md", "python")
    names = {"url": demo.url, "login": demo.logins["bob"]}
    exec(recipe, names)
    rows = demo.walk("/documents", demo.logins["bob"], page_size=1000)
    assert len(rows) == 1000 and names["table"].to_dict("records") == rows


def test_a_generated_client_compiles_and_calls_each_route(demo, tmp_path):
    require("npx")
    run(ROOT, "make", "web/node_modules/.package-lock.json")
    (tmp_path / "node_modules").symlink_to(ROOT / "web/node_modules")
    more = MORE_TYPESCRIPT.replace("BOB", json.dumps(demo.tokens["bob"]))
    (tmp_path / "documents.mts").write_text("".join(blocks(demo, "typescript.md", "ts")) + more)

    # The packages are already there, in the versions that the lock file names.
    install, *commands = "".join(blocks(demo, "typescript.md", "sh")).splitlines()
    for package in install.removeprefix("npm install ").split():
        assert (tmp_path / "node_modules" / package.partition("@")[0]).is_dir()
    for command in commands:
        output = run(tmp_path, "sh", "-c", command, npm_config_offline="true", no_proxy="*")
    assert output == blocks(demo, "typescript.md", "text")[0] + "1000\n1000\nBilling\n"


def test_the_commands_on_the_demos_page_work(demo):
    require("curl")
    _, requests, explain = blocks(demo, "demo.md", "sh")
    for command in requests.splitlines():
        answer = run(ROOT, "sh", "-c", f"{command} --silent --fail", no_proxy="*")
        assert re.search(r'"(id|count)":\d|\n\d', answer), command
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    assert "shared_with" in run(ROOT, "sh", "-c", explain, PATH=path, CONFIG=demo.config)
