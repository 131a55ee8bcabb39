import assert from "node:assert/strict";
import { test } from "node:test";
import { runSearch } from "./search";

/** Searches 100 rows, ten to a step. */
async function search(matches, from, backward, cancelAfter = Infinity) {
  const abort = new AbortController();
  const shares = [];
  let steps = 0;
  const step = async (start) => {
    if (++steps >= cancelAfter) abort.abort();
    const at = (i) => (backward ? start - i : start + i);
    const row = Array.from({ length: 10 }, (_, i) => at(i)).find((r) => matches.includes(r));
    return { row: row ?? null, next: at(10) >= 0 && at(10) < 100 ? at(10) : null, total: 100 };
  };
  const onProgress = (share) => shares.push(share);
  const outcome = await runSearch({
    from,
    total: 100,
    backward,
    step,
    onProgress,
    signal: abort.signal,
  });
  return { outcome, steps, shares };
}

test("the nearest match in the direction asked is found", async () => {
  assert.deepEqual((await search([5, 75], 50, false)).outcome, {
    kind: "found",
    row: 75,
    wrapped: false,
  });
  assert.deepEqual((await search([5, 75], 50, true)).outcome, {
    kind: "found",
    row: 5,
    wrapped: false,
  });
});

test("a search goes round the end, also when it starts there", async () => {
  for (const [from, backward] of [
    [50, false],
    [100, false],
    [4, true],
    [-1, true],
  ])
    assert.deepEqual((await search([5], from, backward)).outcome, {
      kind: "found",
      row: 5,
      wrapped: true,
    });
});

test("with no match every row is seen once, and progress rises to the whole", async () => {
  for (const [from, backward] of [
    [0, false],
    [50, false],
    [49, true],
    [-1, true],
  ]) {
    const { outcome, steps, shares } = await search([], from, backward);
    assert.deepEqual([outcome.kind, steps], ["none", 10]);
    assert.deepEqual(shares.slice(0, 9), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]);
  }
});

test("a cancelled search asks no more", async () => {
  const { outcome, steps } = await search([99], 0, false, 3);
  assert.deepEqual([outcome.kind, steps], ["cancelled", 3]);
});
