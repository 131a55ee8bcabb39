import assert from "node:assert/strict";
import { test } from "node:test";
import { positionOfThumb, rowAfterKey, thumbOf, topToShow, windowAround } from "./scroll";

const extent = { total: 250_000_000, visible: 12 };

test("the thumb reaches the first and the last of 250 million rows", () => {
  assert.equal(positionOfThumb(extent, -5, 300), 0);
  assert.equal(positionOfThumb(extent, 300, 300), 249_999_988);
  assert.deepEqual(thumbOf(extent, 249_999_988, 300), [276, 24]);
});

test("keys move by exact rows and stop at the ends", () => {
  assert.equal(rowAfterKey("ArrowDown", 200_000_000, extent), 200_000_001);
  assert.equal(rowAfterKey("PageUp", 5, extent), 0);
  assert.equal(rowAfterKey("End", 0, extent), 249_999_999);
  assert.equal(rowAfterKey("x", 0, extent), null);
  assert.equal(rowAfterKey("End", 0, { total: 0, visible: 12 }), null);
});

test("a near row scrolls just into view, and a far one to the middle", () => {
  assert.equal(topToShow(105, 100, 12), 100);
  assert.equal(topToShow(112, 100, 12), 101);
  assert.equal(topToShow(5000, 100, 12), 4994);
});

test("the rows fetched always cover those in view", () => {
  for (const visible of [1, 12, 100, 101])
    for (let top = 0; top < 400; top++) {
      const { offset, limit } = windowAround(top, visible);
      assert.ok(offset <= top && top + visible + 1 <= offset + limit, `${top} ${visible}`);
    }
});
