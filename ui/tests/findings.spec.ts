import { expect, test, textTrace } from "./viewer";

test("the first thing shown is a finding, and it leads to its place", async ({ page, viewer }) => {
  await viewer.open("sched.dat", "tab=");
  const findings = page.getByRole("list", { name: "Findings" }).getByRole("button");
  const finding = findings.filter({ hasText: /victim waited 37\.5 ms for CPU 2: hog ran/ });
  const [start, end] = await viewer.rangeAfter(() => finding.click());

  // victim's longest wait on CPU 2, from sched_wakeup to sched_switch in trace-cmd report.
  const [a, b] = [Number(viewer.linked("a")), Number(viewer.linked("b"))];
  expect(b - a).toBe(37_532_261);
  expect(start).toBeLessThan(a);
  expect(end).toBeGreaterThan(b);
  expect(end - start).toBeLessThan(2 * (b - a));
  await expect(viewer.track("victim 138")).toBeInViewport();
  await expect(viewer.fact("Duration")).toHaveText("37.532261 ms");
});

test("a healthy trace says so, until the threshold is lowered", async ({ page, viewer }) => {
  const trace = await textTrace([
    "a-1 [000] 1.000000: sched_wakeup: comm=b pid=2 prio=120 target_cpu=000",
    "a-1 [000] 1.002000: sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120",
  ]);
  await viewer.open(trace, "tab=findings");
  await expect(page.getByText("Nothing stands out.")).toBeVisible();
  await page.getByText("1 ms", { exact: true }).click();
  await expect(page.getByText("b waited 2.00 ms for CPU 0: a ran 2.00 ms.")).toBeVisible();
});
