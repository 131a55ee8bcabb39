import {
  DELAY,
  DURING_DELAY_NS,
  FIRST_NS,
  HOG_RUNS_NS,
  LAST_NS,
  VICTIM_RUNS_NS,
  VICTIM_WOKEN_NS,
  WHOLE,
} from "./sched";
import { expect, LANE, test } from "./viewer";

const span = ([start, end]) => end - start;

test("the wheel zooms about the pointer, down to nanoseconds and back", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", WHOLE);
  await viewer.hover("CPU 2", DURING_DELAY_NS);
  await expect(viewer.value("Task")).toHaveText("hog 135");
  const pointed = await viewer.value("Time").textContent();
  for (let notch = 0; notch < 14; notch++) await page.mouse.wheel(0, -500);
  await expect(viewer.value("In view")).toHaveText("20 ns");
  const drift = Number(await viewer.value("Time").textContent()) - Number(pointed);
  expect(Math.abs(drift)).toBeLessThan(2e-9);
  await expect(viewer.value("Task")).toHaveText("hog 135");
  for (let notch = 0; notch < 14; notch++) await page.mouse.wheel(0, 500);
  await expect(viewer.value("In view")).toHaveText("2.880 s");
});

test("W A S D zoom and pan, by their place on the keyboard", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  const start = viewer.range();
  // On a French keyboard, the key in W's place types "z".
  const zoomed = await viewer.rangeAfter(() =>
    page.evaluate(() => {
      for (const type of ["keydown", "keyup"])
        dispatchEvent(new KeyboardEvent(type, { code: "KeyW", key: "z" }));
    }),
  );
  expect(span(zoomed)).toBeLessThan(span(start));
  const later = await viewer.rangeAfter(() => page.keyboard.press("KeyD"));
  expect([later[0] > zoomed[0], span(later)]).toEqual([true, span(zoomed)]);
  expect((await viewer.rangeAfter(() => page.keyboard.press("KeyA")))[0]).toBeLessThan(later[0]);
  await page.keyboard.down("KeyS");
  await expect(viewer.value("In view")).toHaveText("2.880 s");
});

test("a drag pans by the distance dragged", async ({ viewer }) => {
  await viewer.open("sched.dat", DELAY);
  const from = await viewer.point("CPU 1", 81_300_000_000);
  const to = await viewer.point("CPU 1", 81_280_000_000);
  const [start, end] = await viewer.rangeAfter(() => viewer.drag(from, to));
  expect(Math.abs(start - 81_290_000_000)).toBeLessThan(40_000);
  expect(end - start).toBe(40_000_000);
});

test("the overview picks a range, and its window slides", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  const { x, y, width } = await page.getByRole("img", { name: "Event density" }).boundingBox();
  const at = (share) => [x + width * share, y + 20];
  const shares = (range) => range.map((ns) => ((ns - FIRST_NS) / (LAST_NS - FIRST_NS)).toFixed(2));
  expect(shares(await viewer.rangeAfter(() => viewer.drag(at(0.25), at(0.5))))).toEqual([
    "0.25",
    "0.50",
  ]);
  expect(shares(await viewer.rangeAfter(() => viewer.drag(at(0.4), at(0.7))))).toEqual([
    "0.55",
    "0.80",
  ]);
});

test("F fits the selected slice, and then the whole trace", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.click("CPU 2", DURING_DELAY_NS);
  await expect(viewer.fact("Duration")).toHaveText("29.725045 ms");
  const fitted = await viewer.rangeAfter(() => page.keyboard.press("f"));
  expect(fitted).toEqual([HOG_RUNS_NS - 2_972_504, VICTIM_RUNS_NS + 2_972_504]);
  await page.keyboard.press("f");
  await expect(viewer.value("In view")).toHaveText("2.880 s");
});

test("markers snap to events and show their distance", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.hover("victim 138", VICTIM_WOKEN_NS + 100_000);
  await page.keyboard.press("m");
  await expect(viewer.value("Marker A")).toHaveText("81.275163630");
  await viewer.hover("victim 138", VICTIM_RUNS_NS - 100_000);
  await page.keyboard.press("m");
  await expect(viewer.value("Marker B")).toHaveText("81.304332261");
  await expect(viewer.value("B minus A")).toHaveText("29.168631 ms");
  const line = await viewer.point("CPU 0", VICTIM_RUNS_NS);
  expect(await viewer.colours(line, 1, 1, "Selection and markers")).toEqual([
    await viewer.ink("marker-b"),
  ]);

  const flag = await page.getByTitle("Drag to move marker A").boundingBox();
  await viewer.drag([flag.x + 7, flag.y + 7], await viewer.point("CPU 2", HOG_RUNS_NS - 30_000));
  await expect(viewer.value("B minus A")).toHaveText(/^29\.7\d+ ms$/);
  await viewer.button("Clear markers").click();
  await expect(viewer.value("Marker A")).toBeHidden();
});

test("Shift and a drag, or a drag on the axis, selects the range that the list follows", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", `${DELAY}&only-cpu=2`);
  await page.keyboard.down("Shift");
  await viewer.drag(
    await viewer.point("CPU 1", 81_280_000_000),
    await viewer.point("CPU 1", 81_290_000_000),
  );
  await page.keyboard.up("Shift");
  // One timer interrupt and the softirq after it.
  await expect(viewer.value("Events listed")).toHaveText("9 of 21,138 events");
  await expect(viewer.events.getByRole("row").nth(1)).toContainText("81.286204192");
  await expect(viewer.value("Selected range")).toContainText("(10.000 ms)");

  await viewer.drag(
    await viewer.point("CPU 0", 81_300_000_000, -28),
    await viewer.point("CPU 0", 81_290_000_000, -28),
  );
  await expect(page.getByText("No event is in this range")).toBeVisible();
  await viewer.button("Clear the selection").click();
  await expect(viewer.value("Events listed")).toHaveText("2,281 of 21,138 events");
});

test("Back undoes a zoom in one step, and Forward repeats it", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.hover("CPU 2", DURING_DELAY_NS);
  await viewer.rangeAfter(() => page.mouse.wheel(0, -300));
  await expect(viewer.value("In view")).toHaveText("16.263 ms");
  await page.goBack();
  await expect(viewer.value("In view")).toHaveText("40.000 ms");
  await page.goForward();
  await expect(viewer.value("In view")).toHaveText("16.263 ms");
});

test("a reload keeps tracks, markers, filter, tab and selection", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.click("victim 138", DURING_DELAY_NS, LANE.wait);
  await viewer.button("Mark").click();
  await viewer.button("Select range").click();
  await viewer.button("Pin victim 138").click();
  await viewer.filter("sched_switch: next_prio < 100");
  await page.getByRole("tab", { name: "Tasks" }).click();
  await expect.poll(() => viewer.linked("filter") && viewer.linked("tab")).toBe("tasks");
  await page.reload();
  await expect(viewer.value("In view")).toHaveText("40.000 ms");
  await expect(viewer.tracks.first()).toHaveText("victim 138");
  await expect(viewer.value("B minus A")).toHaveText("29.168631 ms");
  await expect(viewer.value("Selected range")).toHaveText(
    "81.275163630 to 81.304332261 (29.169 ms)",
  );
  await expect(page.getByLabel("Filter expression")).toHaveValue("sched_switch: next_prio < 100");
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Tasks");
  await expect(viewer.details.getByRole("heading")).toHaveText("Slice: runnable");
});

test("a link made for another trace shows what it can", async ({ viewer, page }) => {
  await viewer.open(
    "sched.dat",
    "range=1,1000001&tracks=cpu:77,task:9999.1,cpu:2&tab=<b>&filter=nope:+x>1",
  );
  await expect(viewer.tracks).toHaveText(["No task 9999.1", "CPU 2"]);
  await expect(viewer.value("In view")).toHaveText("1.000 ms");
  await expect(page.getByRole("alert")).toContainText("nope");
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Findings");
  await page.getByRole("tab", { name: "Events" }).click();
  await expect(viewer.value("Events listed")).toHaveText("21,138 events");
  await page.evaluate(() => (location.hash = "v=99"));
  await expect(page.getByRole("alert")).toContainText("cannot read");
});
