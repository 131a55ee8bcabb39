import assert from "node:assert/strict";
import { test } from "node:test";
import { formatOffset } from "./offset";

test("an offset is short, and exact beyond 53 bits", () => {
  assert.deepEqual(
    [0n, 120n, -1_500_000n, 10n ** 10n, 1_700_000_000_000_000_001n].map(formatOffset),
    ["0", "120ns", "-1.5ms", "10s", "1700000000.000000001s"],
  );
});
