import assert from "node:assert/strict";
import { test } from "node:test";
import { snap } from "./snap";

test("a marker goes to the nearest candidate in reach, or stays", () => {
  assert.equal(snap(100n, [90n, 104n, 95n], 10), 104n);
  assert.equal(snap(100n, [89n, 111n], 10), 100n);
});
