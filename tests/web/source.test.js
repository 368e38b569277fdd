// Sources, walks and counts in Node, against the servers at DEMO_URL and DOCUMENTS_URL.

import assert from "node:assert/strict";
import { env } from "node:process";
import { test } from "node:test";

import { count, listSource, Pager, pages, pageUrl } from "../../web/src/index.js";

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

test("a header that HTTP cannot carry is named as the cause", async () => {
  const headers = { Authorization: "Bearer “token”" };
  await assert.rejects(listSource(at("/knowledge"), { headers })({}), { code: "invalid_header" });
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

const documents = env.DOCUMENTS_URL;

test("POST walks as GET does, and carries what a URL cannot", async () => {
  const post = (url) => listSource(url, { method: "POST" });
  const params = { city: ["Portland, OR", "", "Lima"], ids: [], least: null, page_size: 250 };
  const { ids } = await collect(`${documents}?sort=newest&city=Oslo`, { params });
  assert.equal(ids.length, 599);
  const posted = await collect(post(`${documents}?sort=newest&city=Oslo`), { params });
  assert.deepEqual(posted.ids, ids);

  const large = { params: { ids: ids.slice(0, 400), city: ["Lima", "x".repeat(20_000)] } };
  await assert.rejects(collect(documents, large), { status: 414 });
  assert.equal((await collect(post(documents), large)).ids.length, 200);
  await assert.rejects(post(documents)({ least: NaN }), { code: "invalid_parameter" });
});

for (const method of ["GET", "POST"])
  test(`a count by ${method} takes a pager's parameters, a limit and facets`, async () => {
    const params = { city: ["Oslo", "Lima"], sort: "newest", page_size: 5 };
    const city = [
      { value: "Oslo", count: 600 },
      { value: "Lima", count: 300 },
    ];
    const whole = await count(documents, { params, by: "city", method });
    assert.deepEqual(whole, { count: 900, exact: true, by: { city } });
    const part = await count(`${documents}?least=2`, { limit: 99, method });
    assert.deepEqual(part, { count: 99, exact: false });
    await assert.rejects(count(documents, { by: "name", method }), { code: "invalid_parameter" });
  });

test("a login form is not taken for a count", async () => {
  const fetch = async () => new Response("<form>");
  await assert.rejects(count(documents, { fetch }), { code: "not_a_count" });
});
