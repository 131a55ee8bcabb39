import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { latestOnly } from "./latest";

test("while one call runs, only the last of those that arrive is kept", async () => {
  const started = [];
  let finish;
  const submit = latestOnly((input) => {
    started.push(input);
    return new Promise((resolve) => (finish = resolve));
  });
  [1, 2, 3].forEach(submit);
  assert.deepEqual(started, [1]);
  finish();
  await setImmediate();
  assert.deepEqual(started, [1, 3]);
});
