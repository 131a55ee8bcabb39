import { readFile } from "node:fs/promises";
import { VICTIM_RUNS_NS, VICTIM_WOKEN_NS } from "./sched";
import { expect, test } from "./viewer";

const cases = (page) => page.getByRole("region", { name: "Cases", exact: true });

test("a bar lists its cases, and a case leads to its place", async ({ viewer, page }) => {
  await viewer.open("sched.dat", "tab=latency&tracks=cpu:0");
  await expect(viewer.value("Case count")).toHaveText("902 cases");
  await expect(viewer.value("max")).toHaveText("41.049 ms");
  await viewer.button("20 ms to 50 ms: 17 cases").click();
  await expect(cases(page).getByRole("button", { name: /CPU \d/ })).toHaveCount(17);

  const row = cases(page).getByRole("button", { name: /29\.169 ms\s*victim 138/ });
  const [start, end] = await viewer.rangeAfter(() => row.click());
  const margin = Math.floor((VICTIM_RUNS_NS - VICTIM_WOKEN_NS) / 10);
  expect([start, end]).toEqual([VICTIM_WOKEN_NS - margin, VICTIM_RUNS_NS + margin]);
  expect([viewer.linked("a"), viewer.linked("b")].map(Number)).toEqual([
    VICTIM_WOKEN_NS,
    VICTIM_RUNS_NS,
  ]);
  await expect(viewer.track("victim 138")).toBeInViewport();
  await expect(viewer.track("CPU 2")).toBeVisible();
});

test("a definition is edited, kept in the link, saved and loaded", async ({ viewer, page }) => {
  await viewer.open("sched.dat", "tab=latency");
  await viewer.button("Define").click();
  await page.getByLabel("Start event").fill("softirq_entry");
  await page.getByLabel("Start fields").fill("common_cpu");
  await page.getByLabel("End event").fill("softirq_exit");
  await page.getByLabel("End fields").fill("<b>");
  await viewer.button("Measure").click();
  await expect(page.getByRole("alert")).toContainText('has no field "<b>"');
  await page.getByLabel("End fields").fill("common_cpu");
  await page.getByLabel("Start filter").fill("vec == 9");
  await viewer.button("Measure").click();
  await expect(viewer.value("Case count")).toHaveText("348 cases");

  const downloading = page.waitForEvent("download");
  await viewer.button("Save file").click();
  const path = await (await downloading).path();
  expect(await readFile(path, "utf8")).toContain("from-filter=vec == 9\n");
  await expect.poll(() => viewer.linked("latency")).toContain("softirq_entry");
  await page.reload();
  await expect(viewer.value("Case count")).toHaveText("348 cases");

  await page.getByLabel("What to measure").selectOption("Block I/O");
  await expect(page.getByRole("tabpanel")).toContainText("trace-cmd record -e block_rq_issue");
  await viewer.button("Define").click();
  await page.getByLabel("Load file").setInputFiles(path);
  await expect(viewer.value("Case count")).toHaveText("348 cases");
});

test("the tab follows the filter, and a group narrows the list", async ({ viewer, page }) => {
  await viewer.open("sched.dat", "tab=latency");
  await page
    .getByRole("region", { name: "Groups" })
    .getByRole("button", { name: /^victim/ })
    .click();
  await expect(cases(page).getByRole("heading")).toHaveText("11 cases of victim 138");
  await viewer.filter("sched_switch: next_comm == victim");
  await expect(viewer.value("Case count")).toHaveText("10 cases");
  await page.getByRole("radio", { name: "Linear" }).check();
  await expect(viewer.button("37.5 ms to 38 ms: 1 case")).toBeVisible();
});

test("a kernel hist file opens as its histograms", async ({ viewer, page }) => {
  await viewer.visit("hist-wakeup_latency.txt");
  await expect(page.getByText("hist:keys=lat.log2", { exact: false })).toBeVisible();
  await expect(page.getByText("212,468")).toBeVisible();
});
