import assert from "node:assert/strict";
import { test } from "node:test";
import { Camera } from "./camera";
import { confine, MIN_SPAN_NS, pixelOf, pixelRange, spanOf, timeAt } from "./range";

// Nanoseconds since 1970, where a double is only good to 256.
const EPOCH = 1_800_000_000_000_000_001n;
const bounds = { start: EPOCH, end: EPOCH + 10_000_000_000n };

test("pixels and times convert exactly past 2^53", () => {
  const range = { start: EPOCH, end: EPOCH + 100n };
  assert.equal(pixelOf(range, 1000, EPOCH + 37n), 370);
  assert.equal(timeAt(range, 1000, 379), EPOCH + 37n);
});

test("a pixel narrower than a nanosecond still covers one", () => {
  assert.deepEqual(pixelRange({ start: 0n, end: 20n }, 1000, 120), { start: 2n, end: 3n });
});

test("a range slides into the trace and keeps its length", () => {
  const limits = { start: 100n, end: 1000n };
  assert.deepEqual(confine({ start: 0n, end: 300n }, limits), { start: 100n, end: 400n });
  assert.deepEqual(confine({ start: 900n, end: 1200n }, limits), { start: 700n, end: 1000n });
  assert.deepEqual(confine({ start: 0n, end: 5000n }, limits), limits);
  assert.deepEqual(confine({ start: 500n, end: 500n }, limits), { start: 490n, end: 510n });
});

test("the point under the pointer stays put from the whole trace down to nanoseconds", () => {
  const camera = new Camera(bounds, bounds);
  for (let step = 0; step < 3000; step++) camera.zoom(0.99, 0.25);
  assert.equal(spanOf(camera.range()), MIN_SPAN_NS);
  assert.equal(timeAt(camera.range(), 1000, 250), EPOCH + 2_500_000_000n);
});

test("steps too small to change a nanosecond still add up", () => {
  const camera = new Camera({ start: EPOCH, end: EPOCH + 20n }, bounds);
  for (let step = 0; step < 100; step++) camera.pan(0.01);
  assert.deepEqual(camera.range(), { start: EPOCH + 20n, end: EPOCH + 40n });
});

test("zooming out and panning stop at the ends of the trace", () => {
  const camera = new Camera({ start: EPOCH + 5n, end: EPOCH + 105n }, bounds);
  camera.pan(-3);
  assert.equal(camera.range().start, EPOCH);
  camera.zoom(1e12, 0.9);
  assert.deepEqual(camera.range(), bounds);
});
