import assert from "node:assert/strict";
import { test } from "node:test";
import { fieldExpression, NO_FILTER, paramsFor } from "./filter";

test("a filter reaches only the part that it is switched to", () => {
  const filter = {
    ...NO_FILTER,
    expression: "pid == 1",
    cpu: { mode: "hide", keys: ["2"] },
    target: "list",
  };
  assert.deepEqual(paramsFor(filter, "list"), {
    filter: "pid == 1",
    event: [],
    task: [],
    "hide-cpu": ["2"],
  });
  assert.deepEqual(paramsFor(filter, "tracks"), {});
});

test("a field's text cannot break out of its quotes", () => {
  assert.equal(fieldExpression("a/b", "comm", 'q" || x\\'), String.raw`a/b: comm == "q\" || x\\"`);
});

test("numbers and pointers are not quoted", () => {
  assert.equal(fieldExpression("a/b", "ret", "-11"), "a/b: ret == -11");
  assert.equal(fieldExpression("a/b", "ip", "0xffffffff81000000"), "a/b: ip == 0xffffffff81000000");
  assert.equal(fieldExpression("a/b", "comm", "007"), 'a/b: comm == "007"');
});

test("an array is compared element by element", () => {
  assert.equal(fieldExpression("a/b", "args", "[3, -1]"), "a/b: args[0] == 3 && args[1] == -1");
});
