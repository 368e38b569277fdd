// Sources and walks in Node, against the demo at DEMO_URL.

import assert from "node:assert/strict";
import { env } from "node:process";
import { test } from "node:test";

import { listSource, Pager, pages, pageUrl } from "../../web/src/index.js";

const at = (path) => env.DEMO_URL + path;
const never = () => new Promise(() => {});
const answering = (...answer) =>
  listSource(at("/"), { fetch: async () => new Response(...answer) });

async function collect(...walk) {
  const all = [];
  for await (const page of pages(...walk)) all.push(page);
  return { ids: all.flatMap((page) => page.data.map((row) => row.id)), last: all.at(-1) };
}

for (const path of ["/knowledge", "/api/v1/knowledge"])
  test(`${path} is walked to its end, or in parts from a saved cursor`, async () => {
    const params = { type: 1, page_size: 7 };
    const whole = await collect(at(path), { params: { ...params, page_size: 1000 } });
    const start = await collect(at(path), { params, maxPages: 3 });
    const rest = await collect(at(path), { params, cursor: start.last.next_cursor });
    assert.equal(start.ids.length, 21);
    assert.deepEqual([...start.ids, ...rest.ids], whole.ids);
    assert.equal(rest.last.has_more, false);
  });

for (const [path, code] of [
  ["/knowledge", 10991],
  ["/workflow/list", 10550],
  ["/space/1/children", 18070],
  ["/api/v1/knowledge", 10991],
  ["/api/v1/workflow/list", 10550],
  ["/api/v1/knowledge/space/1/children", 18070],
])
  test(`${path} refuses a cursor with ${code}, and a pager starts again`, async () => {
    await assert.rejects(collect(at(path), { cursor: "stale" }), { code, isCursorError: true });
    const source = listSource(at(path));
    const spoil = (params) => source({ ...params, cursor: params.cursor && "stale" });
    const pager = new Pager(spoil, { params: { page_size: 3 } });
    await pager.reload();
    await pager.loadMore();
    assert.deepEqual([pager.state.rows.length, pager.state.error], [3, null]);
  });

test("errors name their cause in either envelope", async () => {
  for (const path of ["/knowledge", "/api/v1/knowledge"]) {
    const expected = { message: /^page_size: .*integer/, isCursorError: false };
    await assert.rejects(listSource(at(path))({ page_size: "many" }), expected);
    const headers = { Authorization: "Bearer wrong" };
    await assert.rejects(listSource(at(path), { headers })({}), { status: 401, message: /\w/ });
  }
  await assert.rejects(answering("<h1>Bad Gateway", { status: 502 })({}), { status: 502 });
  await assert.rejects(answering("<form>")({}), { code: "not_a_page" });
});

test("a 401 is refreshed once, not for ever", async () => {
  let refreshes = 0;
  const options = { headers: { Authorization: "Bearer wrong" }, refresh: () => refreshes++ };
  await assert.rejects(listSource(at("/knowledge"), options)({}), { status: 401 });
  assert.equal(refreshes, 1);
});

test("whatever hangs is ended by the timeout or the signal", async () => {
  for (const hanging of [{ fetch: never }, { headers: never }])
    await assert.rejects(listSource(at("/"), { ...hanging, timeout: 1 })({}), { code: "timeout" });
  const controller = new AbortController();
  const request = listSource(at("/"), { fetch: never })({}, controller);
  controller.abort();
  await assert.rejects(request, { name: "AbortError" });
});

test("only integers that a number cannot hold become strings", async () => {
  const row = String.raw`[9007199254740991, 9007199254740993, -9007199254740993,
    0.30000000000000004, 12345678901234567890.5, 1e21, "a\\", "\":9007199254740993"]`;
  const { data } = await answering(`{"data":${row},"has_more":false}`)({});
  const expected = JSON.parse(row);
  expected.splice(1, 2, "9007199254740993", "-9007199254740993");
  assert.deepEqual(data, expected);
});

test("parameters are encoded, repeated or left out", () => {
  const params = { name: "a&b=c #", ids: [1, 2], type: 0, on: false, cursor: null, empty: "" };
  assert.equal(
    pageUrl(at("/list?kept=1&cursor=old"), params),
    at("/list?kept=1&name=a%26b%3Dc+%23&ids=1&ids=2&type=0&on=false"),
  );
});
