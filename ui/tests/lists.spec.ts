import { DELAY, DURING_DELAY_NS, VICTIM_RUNS_NS, VICTIM_STOPS_NS, VICTIM_WOKEN_NS } from "./sched";
import { expect, LANE, test } from "./viewer";

test("the list scrolls to its last row, and a row's event is brought into view", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", DELAY);
  const { x, y, height } = await page
    .getByRole("scrollbar", { name: "Scroll Events" })
    .boundingBox();
  await viewer.drag([x + 6, y + 5], [x + 6, y + height + 10]);
  const last = viewer.events.getByRole("row").last();
  await expect(last).toContainText("sys_enter_write");
  await expect(last).toBeInViewport({ ratio: 1 });
  expect((await viewer.cells(last)).slice(0, 3)).toEqual(["21,138", "83.443843913", "2"]);
  expect(await viewer.rangeAfter(() => last.click())).toEqual([83_403_843_914, 83_443_843_914]);
  await page.keyboard.press("ArrowUp");
  await expect(viewer.fact("Time")).toHaveText("83.443311905");
  await expect(viewer.fact("ret")).toHaveText(/^(133|0x85)$/);
});

test("250 million rows scroll by exact rows", async ({ viewer, page }) => {
  const total = 250_000_000;
  await page.route("**/api/rows?*", async (route) => {
    const url = new URL(route.request().url());
    const offset = Number(url.searchParams.get("offset"));
    url.searchParams.set("offset", "0");
    const { rows } = await (await route.fetch({ url: url.href })).json();
    const numbered = rows.map((row, index) => ({ ...row, text: `event ${offset + index};` }));
    await route.fulfill({ json: { total, rows: numbered.slice(0, total - offset) } });
  });
  await viewer.open("sched.dat");
  await viewer.events.press("End");
  await expect(viewer.selectedRow).toContainText("event 249999999;");
  await page.keyboard.press("ArrowUp");
  await expect(viewer.selectedRow).toContainText("event 249999998;");
  await viewer.events.hover();
  await page.mouse.wheel(0, -3 * 21);
  // The last row drawn is the one cut by the bottom edge.
  await expect(viewer.events.getByRole("row").last()).toContainText("event 249999997;");
});

test("a click on a mark or a slice leads to its row", async ({ viewer }) => {
  await viewer.open("sched.dat", "range=81304300000,81304400000&tracks=cpu:2");
  await viewer.click("CPU 2", VICTIM_RUNS_NS + 200, LANE.marks);
  await expect(viewer.selectedRow).toContainText("81.304332261");
  expect((await viewer.cells(viewer.selectedRow))[0]).toBe("5,009");
  await expect(viewer.details.getByRole("heading")).toHaveText("sched/sched_switch");
  await expect(viewer.fact("next_comm")).toHaveText("victim");
  await expect(viewer.fact("next_prio")).toHaveText("89");
  await expect(viewer.fact("By")).toHaveText("hog 135 on CPU 2");

  await viewer.click("CPU 2", 81_304_310_000);
  await expect(viewer.events.locator(".cursor")).toContainText("81.274607216");
});

test("the Tasks tab follows the selected range, and sorts", async ({ viewer, page }) => {
  await viewer.open("sched.dat", `tab=tasks&selection=${VICTIM_WOKEN_NS},${VICTIM_STOPS_NS}`);
  await page.getByLabel("Search tasks").fill("victim");
  await expect(viewer.value("Tasks listed")).toHaveText("1 task");
  const first = viewer.tasks.getByRole("row").nth(1);
  expect((await viewer.cells(first)).slice(1, 5)).toEqual([
    "victim",
    "138",
    "407.875 µs",
    "29.169 ms",
  ]);

  await page.getByLabel("Search tasks").fill("");
  await viewer.button("Clear the selection").click();
  await viewer.button("PID").click();
  await expect(first).toContainText("kthreadd");
  await viewer.button("PID").click();
  await expect(first.getByRole("gridcell").nth(2)).toHaveText("141");
});

test("the splitter gives the list more rows", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  const before = await viewer.events.getByRole("row").count();
  const { y } = await page.getByRole("separator").boundingBox();
  await viewer.drag([600, y + 3], [600, y + 3 - 10 * 21]);
  await expect(viewer.events.getByRole("row")).toHaveCount(before + 10);
  await viewer.hover("CPU 2", DURING_DELAY_NS);
  await expect(viewer.value("Task")).toHaveText("hog 135");
});
