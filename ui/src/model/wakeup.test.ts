import assert from "node:assert/strict";
import { test } from "node:test";
import { arrowOf } from "./wakeup";

const wakeup = {
  waker: { key: "135.1", pid: 135, name: "hog" },
  wakee: { key: "138.1", pid: 138, name: "victim" },
  cpu_key: "2",
  time_ns: "100",
  in_interrupt: false,
  run_cpu_key: "3",
  run_ns: "250",
};
const ends = (change, isShown) => {
  const arrow = arrowOf({ ...wakeup, ...change }, isShown);
  return arrow && [arrow.from.track, arrow.to.track, arrow.to.timeNs];
};
const cpusOnly = (track) => track.startsWith("cpu:");

test("an arrow joins task tracks if shown, else CPU tracks", () => {
  assert.deepEqual(
    ends({}, () => true),
    ["task:135.1", "task:138.1", 250n],
  );
  assert.deepEqual(ends({}, cpusOnly), ["cpu:2", "cpu:3", 250n]);
});

test("a task that was only interrupted is not drawn as the waker", () => {
  assert.equal(ends({ in_interrupt: true }, () => true)[0], "cpu:2");
});

test("a wakee that never ran has no CPU to point at", () => {
  const neverRan = { run_cpu_key: null, run_ns: null };
  assert.equal(ends(neverRan, cpusOnly), null);
  assert.deepEqual(
    ends(neverRan, () => true),
    ["task:135.1", "task:138.1", 100n],
  );
});
