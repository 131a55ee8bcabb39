import { DELAY, DURING_DELAY_NS, VICTIM_RUNS_NS } from "./sched";
import { expect, LANE, test } from "./viewer";

test("an expression filters the list, and a mistake keeps it in force", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat");
  await viewer.filter("sched_switch: next_prio < 100");
  await expect(viewer.value("Events listed")).toHaveText("256 of 21,138 events");

  await viewer.filter("sched_switch: next_pri < 100");
  await expect(page.getByRole("alert")).toContainText(/"next_pri".*next_prio.*prev_state/);
  await expect(viewer.value("Events listed")).toHaveText("256 of 21,138 events");

  await viewer.filter('sched_switch: next_prio < 100 && next_comm ~ "vic*"');
  await expect(viewer.value("Events listed")).toHaveText("21 of 21,138 events");
  await expect(page.getByRole("alert")).toBeHidden();
  await viewer.button("Clear all filters").click();
  await expect(viewer.value("Events listed")).toHaveText("21,138 events");
});

test("pickers show only, or hide, events, CPUs and tasks", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  const listed = viewer.value("Events listed");
  await viewer.button("Events").click();
  await page.getByRole("checkbox", { name: "sched/sched_switch" }).check();
  await expect(listed).toHaveText("1,586 of 21,138 events");
  await page.getByRole("radio", { name: "Hide" }).check();
  await expect(listed).toHaveText("19,552 of 21,138 events");
  await viewer.button("Untick all").click();

  await viewer.button("CPUs").click();
  await page.getByRole("checkbox", { name: "CPU 2" }).check();
  await page.getByRole("checkbox", { name: "CPU 3" }).check();
  await expect(listed).toHaveText("5,058 of 21,138 events");
  await viewer.button("Untick all").click();

  await viewer.button("Tasks").click();
  await page.getByRole("checkbox", { name: "hog 135" }).check();
  await expect(listed).toHaveText("1,024 of 21,138 events");
});

test("a filter applies to the tracks, the list or both", async ({ viewer, page }) => {
  await viewer.open("sched.dat", `${DELAY}&only-event=sched/sched_switch`);
  const [x, y] = await viewer.point("CPU 2", 81_286_204_192, LANE.marks + 2);
  const ink = await viewer.ink("mark");
  const timerIsMarked = async () => (await viewer.colours([x - 1, y], 3)).includes(ink);
  for (const [target, marked, listed] of [
    ["List", true, "1,586 of 21,138 events"],
    ["Tracks", false, "21,138 events"],
    ["Both", false, "1,586 of 21,138 events"],
  ]) {
    await page.getByRole("radio", { name: target }).check();
    await expect(viewer.value("Events listed")).toHaveText(listed);
    await expect.poll(timerIsMarked).toBe(marked);
  }
});

test("a task that is filtered out fades on the CPU tracks", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  const point = await viewer.point("CPU 2", DURING_DELAY_NS);
  const before = await viewer.colours(point);
  await viewer.click("CPU 2", VICTIM_RUNS_NS + 200_000);
  await viewer.button("Filter on this task").click();
  await expect(page.getByRole("button", { name: "Tasks: only 1" })).toBeVisible();
  await expect.poll(() => viewer.colours(point)).not.toEqual(before);
});

test("one click filters on a field's value", async ({ viewer, page }) => {
  await viewer.open("sched.dat", "range=81304300000,81304400000&tracks=cpu:2");
  await viewer.click("CPU 2", VICTIM_RUNS_NS, LANE.marks);
  await viewer.button("Filter on this next_pid").click();
  await expect(page.getByLabel("Filter expression")).toHaveValue(
    "sched/sched_switch: next_pid == 138",
  );
  await expect(viewer.value("Events listed")).toHaveText("23 of 21,138 events");
  await expect(viewer.selectedRow).toContainText("81.304332261");
});
