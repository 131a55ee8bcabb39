import assert from "node:assert/strict";
import { test } from "node:test";
import { CLEAR, parseHex } from "./colour";
import { decodeTrack, FILTERED_OUT, STATE } from "./frame";
import { Bitmap, INKS, rasterise, waitScaleEnd } from "./raster";
import { lanesOf, SLICE_BAND, TASK_LANES } from "./rows";

const palette = {
  ...Object.fromEntries(INKS.map((name, index) => [name, 0xff000000 + 16 * (index + 1)])),
  task: (number) => 0xff000000 + (number << 8),
};
const base64 = (array) => Buffer.from(array.buffer).toString("base64");

/** Draws a lane of `[fill, state, value, wait]` pixels; returns a reader of columns. */
function draw(track, columns, scale = 1) {
  const column = (Type, index) => base64(Type.from(columns, (pixel) => pixel[index] ?? 0));
  const slices = {
    fill: column(Uint8Array, 0),
    state: column(Uint8Array, 1),
    value: column(Uint32Array, 2),
    wait: column(Uint8Array, 3),
    labels: [],
  };
  const width = columns.length;
  const bitmap = new Bitmap(new Uint32Array(width * lanesOf(track).height * scale), width, scale);
  const frame = decodeTrack({ track, slices });
  rasterise(bitmap, frame, palette, waitScaleEnd([frame]));
  return (x, [top, bottom]) =>
    Array.from(
      { length: (bottom - top) * scale },
      (_, y) => bitmap.pixels[(top * scale + y) * width + x],
    );
}
const count = (pixels, ink) => pixels.filter((pixel) => pixel === ink).length;

test("a CPU's column is as tall as its load, in its task's colour, and never too low to see", () => {
  const read = draw(
    "cpu:0",
    [255, 128, 1, 0].map((fill) => [fill, STATE.idle, 300]),
  );
  assert.deepEqual(
    [0, 1, 2, 3].map((x) => count(read(x, SLICE_BAND), palette.task(300))),
    [20, 12, 4, 0],
  );
});

test("a task's state shows behind its running share, at any screen density", () => {
  const pixels = draw("task:1.1", [[128, STATE.blocked]], 2)(0, SLICE_BAND);
  assert.deepEqual([count(pixels, palette.blocked), count(pixels, palette.running)], [16, 24]);
});

test("a task that is filtered out is faded", () => {
  const pixels = draw("cpu:0", [[255, STATE.idle | FILTERED_OUT, 7]])(0, SLICE_BAND);
  assert.deepEqual([count(pixels, palette.task(7)), count(pixels, CLEAR)], [0, 0]);
});

test("a long wait in one pixel is deeper and wider than a short one", () => {
  const waits = [5e3, 0, 0, 30e6, 0, 0].map((ns) => ns && Math.round(4 * Math.log2(ns)));
  const read = draw(
    "task:1.1",
    waits.map((wait) => [255, STATE.sleeping, 0, wait]),
  );
  assert.deepEqual(
    waits.map((_, x) => 8 - count(read(x, TASK_LANES.wait), CLEAR)),
    [1, 0, 0, 7, 7, 0],
  );
  assert.equal(read(3, TASK_LANES.wait)[0], palette["wait-long"]);
});

test("the longest wait stands out among long ones, and short ones alone do not", () => {
  const depths = (...waitsNs) => {
    const read = draw(
      "task:1.1",
      waitsNs.map((ns) => [0, STATE.runnable, 0, 4 * Math.log2(ns)]),
    );
    return waitsNs.map((_, x) => 8 - count(read(x, TASK_LANES.wait), CLEAR));
  };
  assert.deepEqual(depths(30e6, 3e9), [3, 7]);
  assert.deepEqual(depths(1e3, 3e3), [1, 2]);
});

test("both spellings of a style sheet's colour are read", () => {
  assert.equal(parseHex("#102030"), 0xff302010);
  assert.equal(parseHex("#f80"), 0xff0088ff);
});
