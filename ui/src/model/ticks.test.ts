import assert from "node:assert/strict";
import { test } from "node:test";
import { ticksFor } from "./ticks";

const labels = (start, end, clock = "ns") =>
  ticksFor({ start, end }, 600, clock).flatMap((tick) => tick.label ?? []);

test("labels have as many decimals as the step needs", () => {
  assert.deepEqual(labels(80_500_000_000n, 84_000_000_000n), ["80 s", "81 s", "82 s", "83 s"]);
  assert.deepEqual(labels(81_000_000_000n, 81_004_000_000n), [
    "81.000 s",
    "81.001 s",
    "81.002 s",
    "81.003 s",
  ]);
  assert.deepEqual(labels(81_275_163_630n, 81_275_163_650n).slice(0, 2), [
    "81.275 163 630 s",
    "81.275 163 640 s",
  ]);
});

test("ticks of a cycle counter have no unit", () => {
  assert.equal(labels(609_821_000_000n, 609_824_000_000n, "ticks")[1], "609 822 000 000");
});

test("labels neither crowd nor vanish at any zoom", () => {
  for (let span = 20n; span < 10n ** 15n; span *= 3n) {
    const range = { start: 10n ** 18n, end: 10n ** 18n + span };
    const [first, second] = ticksFor(range, 1200, "ns").filter((tick) => tick.label);
    assert.ok(second.cssPx - first.cssPx > first.label.length * 7, `span ${span}`);
    assert.ok(second.cssPx < 1200, `span ${span}`);
  }
});
