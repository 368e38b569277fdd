// The pager's logic, over a list in memory whose answers a test can delay, fail or rewrite.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Pager } from "../../web/src/index.js";

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
const ids = (pager) => pager.state.rows.map((row) => row.id);
const page = (data, next) => ({ data, has_more: next !== null, next_cursor: next });

/** Rows in order of `rank`. `list.meddle` may wait, throw, or answer in the list's place. */
function listOf(count) {
  const rows = range(1, count).map((id) => ({ id, rank: id, name: id % 2 ? "red" : "blue" }));
  const list = { rows, loads: [], polls: [], meddle: () => {} };
  list.source = async (params, options) => {
    (options.isPoll ? list.polls : list.loads).push(params.cursor);
    const rest = list.rows
      .filter((row) => !params.name || row.name === params.name)
      .filter((row) => !params.cursor || row.rank > Number(params.cursor))
      .sort((a, b) => a.rank - b.rank);
    const data = structuredClone(rest.slice(0, params.page_size));
    const answer = page(data, rest.length > data.length ? String(data.at(-1).rank) : null);
    return (await list.meddle(params, options)) ?? answer;
  };
  return list;
}

async function loaded(t, list, pages, options) {
  const pager = new Pager(list.source, { params: { page_size: 2 }, ...options });
  t.after(pager.stop);
  await pager.reload();
  while (--pages) await pager.loadMore();
  return pager;
}

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

test("a trigger that fires three times asks once, and never past the end", async (t) => {
  const list = listOf(5);
  const pager = await loaded(t, list, 1);
  await Promise.all([pager.loadMore(), pager.loadMore(), pager.loadMore()]);
  assert.deepEqual(ids(pager), [1, 2, 3, 4]);
  await pager.loadMore();
  await pager.loadMore();
  assert.deepEqual(ids(pager), [1, 2, 3, 4, 5]);
  assert.deepEqual(list.loads, [null, "2", "4"]);
  assert.equal(pager.state.hasMore, false);
});

test("loadMore asks for nothing without a cursor", async () => {
  const list = listOf(5);
  await new Pager(list.source).loadMore();
  assert.deepEqual(list.loads, []);
});

for (const outcome of ["answer", "failure"])
  test(`an overtaken request is aborted and its ${outcome} dropped`, async (t) => {
    const list = listOf(5);
    const pager = await loaded(t, list, 1);
    const slow = gate();
    let signal;
    list.meddle = async (params, options) => {
      if (!params.cursor) return;
      signal = options.signal;
      await slow;
      if (outcome === "failure") throw new Error("late");
    };
    const overtaken = pager.loadMore();
    await pager.search("blue");
    const { state } = pager;
    slow.open();
    await overtaken;
    assert.ok(signal.aborted);
    assert.equal(pager.state, state);
    assert.deepEqual(ids(pager), [2, 4]);
  });

test("search, filterData, reload and reset start from page 1", async (t) => {
  const list = listOf(9);
  const pager = await loaded(t, list, 2);
  const searching = pager.search("red");
  assert.deepEqual(ids(pager), []);
  await searching;
  assert.deepEqual(ids(pager), [1, 3]);
  await pager.filterData({ page_size: 3 });
  assert.deepEqual(ids(pager), [1, 3, 5]);
  await pager.loadMore();
  const reloading = pager.reload();
  assert.deepEqual(ids(pager), [1, 3, 5, 7, 9]);
  await reloading;
  assert.deepEqual(ids(pager), [1, 3, 5]);
  await pager.reset();
  assert.deepEqual(ids(pager), [1, 2]);
});

test("refreshData patches rows in place and leaves the others as they are", async (t) => {
  const list = listOf(5);
  const pager = await loaded(t, list, 1);
  const [first, second] = pager.state.rows;
  pager.refreshData((row) => row.id === 2, { name: "green" });
  pager.refreshData(
    (row) => row.id === 2,
    (row) => ({ name: `${row.name}er` }),
  );
  await pager.loadMore();
  assert.equal(pager.state.rows[0], first);
  assert.deepEqual(pager.state.rows[1], { id: 2, rank: 2, name: "greener" });
  assert.equal(second.name, "blue");
  assert.deepEqual(list.loads, [null, "2"]);
});

for (const code of [10550, 10991, 18070])
  test(`cursor error ${code} restarts once, and again only after getting further`, async (t) => {
    const list = listOf(9);
    const pager = await loaded(t, list, 2);
    const refuse = (bad) =>
      (list.meddle = (p) => (p.cursor === bad ? { status_code: code } : null));
    refuse("4");
    await pager.loadMore();
    assert.deepEqual([ids(pager), pager.state.error], [[1, 2], null]);
    await pager.loadMore();
    await pager.loadMore();
    assert.deepEqual([ids(pager), pager.state.error.code], [[1, 2, 3, 4], code]);
    await pager.loadMore();
    assert.deepEqual(list.loads, [null, "2", "4", null, "2", "4"]);

    await pager.retry();
    await pager.loadMore();
    await pager.loadMore();
    refuse("6");
    for (let i = 0; i < 3; i++) await pager.loadMore();
    assert.deepEqual([ids(pager), pager.state.error], [[1, 2], null]);
  });

test("restore and keepPlace show the rows only once they are as many as before", async (t) => {
  const list = listOf(20);
  const pager = await loaded(t, list, 1, { keepPlace: true });
  const lengths = new Set();
  pager.subscribe(({ rows }) => lengths.add(rows.length));
  await pager.restore(5);
  list.meddle = () => ((list.meddle = () => {}), { status_code: 18070 });
  await pager.loadMore();
  assert.deepEqual([[...lengths], ids(pager)], [[2, 6, 8], range(1, 8)]);

  list.meddle = ({ cursor }) => (cursor === "8" ? { status_code: 18070 } : null);
  await pager.loadMore();
  assert.deepEqual([ids(pager), pager.state.error.code], [range(1, 8), 18070]);
});

for (const again of ["retry", "loadMore"])
  test(`another failure keeps the rows, and ${again} goes on`, async (t) => {
    const list = listOf(5);
    const pager = await loaded(t, list, 1);
    list.meddle = () => ({ status_code: 500, status_message: "down" });
    await pager.loadMore();
    const { error, hasMore, loading } = pager.state;
    assert.deepEqual([ids(pager), error.message, hasMore, loading], [[1, 2], "down", true, false]);
    list.meddle = () => {};
    await pager[again]();
    assert.deepEqual([ids(pager), pager.state.error], [[1, 2, 3, 4], null]);
  });

test("a failed reload keeps the rows until a retry replaces them", async (t) => {
  const list = listOf(5);
  const pager = await loaded(t, list, 2);
  list.meddle = () => Promise.reject("refused");
  await pager.reload();
  assert.deepEqual([ids(pager), pager.state.error.message], [[1, 2, 3, 4], "refused"]);
  list.meddle = () => {};
  await pager.retry();
  assert.deepEqual(ids(pager), [1, 2]);
});

test("a row that comes twice is shown once, with its newer values", async (t) => {
  const list = listOf(4);
  const pager = await loaded(t, list, 1);
  list.rows[0].rank = 3.5;
  await pager.loadMore();
  assert.deepEqual(
    pager.state.rows.map((row) => row.rank),
    [3.5, 2, 3],
  );
});

test("rows without a key are an error, not one row", async (t) => {
  const list = listOf(4);
  const pager = await loaded(t, list, 2, { key: "uuid" });
  assert.deepEqual([pager.state.error.code, list.loads], ["missing_key", [null]]);
});

test("empty pages with cursors are passed in one load", async (t) => {
  const list = listOf(6);
  list.meddle = ({ cursor }) => (cursor < 5 ? page([], String(Number(cursor) + 1)) : null);
  assert.deepEqual(ids(await loaded(t, list, 1)), [6]);
});

test("cursors that go round in a circle end in an error", async (t) => {
  const list = listOf(0);
  list.meddle = ({ cursor }) => page([], cursor === "a" ? "b" : "a");
  const pager = await loaded(t, list, 2);
  assert.deepEqual([pager.state.error.code, list.loads], ["repeated_cursor", [null, "a", "b"]]);
});

test("a source that drops the cursor ends in an error, though each cursor is new", async (t) => {
  const list = listOf(0);
  list.meddle = () => page([{ id: 1 }, { id: 2 }], `cursor ${list.loads.length}`);
  const pager = await loaded(t, list, 9);
  assert.deepEqual([pager.state.error.code, list.loads.length], ["repeated_page", 3]);
});

for (const answer of [{}, "<html>", { data: [] }, { data: [], has_more: true }])
  test(`${JSON.stringify(answer)} is not taken for the end`, async (t) => {
    const list = listOf(0);
    list.meddle = () => answer;
    const { state } = await loaded(t, list, 1);
    assert.deepEqual([state.error.code, state.hasMore], ["not_a_page", true]);
  });

const POLLED = { inProgress: (row) => row.busy, pollInterval: 1 };

function busyListOf(count) {
  const list = listOf(count);
  list.rows[0].busy = true;
  return list;
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 5000, `waited for ${condition}`);
    await sleep(1);
  }
}

/** Waits until a poll that began after this call has ended. One poll may start twice. */
function polled(list) {
  const starts = () => list.polls.filter((cursor) => cursor === null).length;
  const target = starts() + 4;
  return until(() => starts() >= target);
}

/** A pager's next poll would have begun by now, as its timer was set before this one. */
async function assertNoPoll(list) {
  const before = list.polls.length;
  await sleep(20);
  assert.equal(list.polls.length, before);
}

test("a poll updates, adds and removes rows in their places, and keeps the cursor", async (t) => {
  const list = busyListOf(3000);
  const pager = await loaded(t, list, 3, POLLED);
  Object.assign(list.rows[4], { name: "renamed", rank: 1.5 });
  list.rows.splice(2, 1);
  list.rows.push({ id: "first", rank: 0 }, { id: "middle", rank: 4.5 }, { id: "next", rank: 6.5 });
  await polled(list);
  assert.deepEqual(ids(pager), ["first", 1, 5, 2, 4, "middle", 6]);
  assert.equal(pager.state.rows[2].name, "renamed");
  await pager.loadMore();
  assert.deepEqual(ids(pager).slice(-3), [6, "next", 7]);
  assert.deepEqual(list.loads, [null, "2", "4", "6"]);
});

for (const length of [4, 6, 3000])
  test(`the last loaded rows leave a list of ${length} when they are gone`, async (t) => {
    const list = busyListOf(length);
    const pager = await loaded(t, list, 2, POLLED);
    list.rows.splice(2, 2);
    await until(() => pager.state.rows.length < 4);
    assert.deepEqual(ids(pager), [1, 2]);
    await pager.loadMore();
    assert.deepEqual(ids(pager), length > 4 ? [1, 2, 5, 6] : [1, 2]);
  });

test("a row that stops matching the filter leaves, and polling ends", async (t) => {
  const list = busyListOf(9);
  const params = { page_size: 2, name: "red" };
  const pager = await loaded(t, list, 1, { ...POLLED, params, searchParam: "q" });
  list.rows[0].name = "blue";
  await until(() => ids(pager)[0] !== 1);
  assert.deepEqual(ids(pager), [3]);
  await assertNoPoll(list);
});

test("a poll that never gets to the end of the span does not cut it", async (t) => {
  const list = busyListOf(9);
  const pager = await loaded(t, list, 2, POLLED);
  list.rows.push(...range(1, 2500).map((n) => ({ id: `new ${n}`, rank: 2 + n / 10_000 })));
  await polled(list);
  await polled(list);
  assert.deepEqual(ids(pager), [1, 2, 3, 4]);
});

test("a row that moves up between two requests of a poll is not taken for gone", async (t) => {
  const list = busyListOf(1500);
  const pager = await loaded(t, list, 1, { ...POLLED, params: { page_size: 1200 } });
  let fewest = Infinity;
  pager.subscribe(({ rows }) => (fewest = Math.min(fewest, rows.length)));
  list.meddle = () => void (list.rows[1100].rank = 0);
  await until(() => ids(pager)[0] === 1101);
  assert.equal(fewest, 1200);
});

test("a poll still updates rows when the pager's cursor is refused", async (t) => {
  const list = busyListOf(9);
  const pager = await loaded(t, list, 1, POLLED);
  list.meddle = ({ cursor }) => (cursor === "2" ? { status_code: 18070 } : null);
  list.rows.push({ id: "middle", rank: 1.5 });
  await polled(list);
  assert.deepEqual([ids(pager), pager.state.pollError], [[1, "middle", 2], null]);
});

test("a poll covers a span larger than the largest page, then stops", async (t) => {
  const list = listOf(3000);
  list.rows[2399].busy = true;
  const pager = await loaded(t, list, 3, { ...POLLED, params: { page_size: 800 } });
  list.rows[2399].busy = false;
  await until(() => !pager.state.rows[2399].busy);
  assert.deepEqual(ids(pager), range(1, 2400));
  assert.deepEqual(list.polls, [null, "1000", "2000"]);
  await assertNoPoll(list);
});

test("a row that moves down as it finishes brings no later rows to the top", async (t) => {
  const list = busyListOf(50);
  list.rows[1].busy = true;
  const pager = await loaded(t, list, 2, POLLED);
  Object.assign(list.rows[0], { busy: false, rank: 99 });
  await polled(list);
  await polled(list);
  assert.deepEqual([ids(pager), pager.state.rows[0].busy], [[1, 2, 3, 4], false]);
});

test("in a list loaded to its end, a poll finds a new last row", async (t) => {
  const list = busyListOf(2);
  const pager = await loaded(t, list, 1, POLLED);
  list.rows.push({ id: 3, rank: 3 });
  await polled(list);
  assert.deepEqual(ids(pager), [1, 2, 3]);
});

test("a slow poll undoes neither a patch, a load nor a search", async (t) => {
  const list = busyListOf(9);
  const pager = await loaded(t, list, 1, POLLED);
  let slow;
  list.meddle = (_, { isPoll }) => (isPoll ? (slow = gate()) : null);
  await until(() => slow);
  pager.refreshData((row) => row.id === 2, { name: "patched" });
  await pager.loadMore();
  slow.open();
  await until(() => list.polls.length === 2);
  assert.deepEqual([ids(pager), pager.state.rows[1].name], [[1, 2, 3, 4], "patched"]);

  await pager.search("red");
  slow.open();
  await assertNoPoll(list);
  assert.deepEqual(ids(pager), [1, 3]);
});

test("polling outlives a failure, pauses in a hidden tab, and ends with stop", async (t) => {
  const list = busyListOf(9);
  const pager = await loaded(t, list, 1, POLLED);
  list.meddle = () => ({ status_code: 503 });
  await polled(list);
  assert.deepEqual([pager.state.pollError.code, pager.state.error], [503, null]);

  list.meddle = () => {};
  globalThis.document = { hidden: true };
  await assertNoPoll(list);
  delete globalThis.document;
  await polled(list);
  assert.equal(pager.state.pollError, null);

  pager.stop();
  await assertNoPoll(list);
});
