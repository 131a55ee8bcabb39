import assert from "node:assert/strict";
import { test } from "node:test";
import { CPU_LANES, layOut, rowAt, rowsInView, scrollToShow } from "./rows";

const { height } = CPU_LANES;
const cpus = Array.from({ length: 256 }, (_, cpu) => `cpu:${cpu}`);
const rows = layOut({ pinned: cpus.slice(0, 1), others: cpus.slice(1) }, 10 * height);

test("of 256 tracks only the pinned and those near the screen are in view", () => {
  const inView = rowsInView(rows, 100 * height, 10 * height).map((row) => row.track);
  assert.deepEqual(inView, ["cpu:0", ...cpus.slice(99, 112)]);
});

test("a pinned track covers those scrolled under it", () => {
  assert.equal(rowAt(rows, 100 * height, height - 1).track, "cpu:0");
  assert.equal(rowAt(rows, 100 * height, height).track, "cpu:101");
  assert.equal(
    scrollToShow(rows, rows.byTrack.get("cpu:100"), 100 * height, 10 * height),
    99 * height,
  );
});

test("pinning everything leaves room to scroll", () => {
  assert.equal(layOut({ pinned: cpus, others: [] }, 10 * height).stickyHeight, 7 * height);
});
