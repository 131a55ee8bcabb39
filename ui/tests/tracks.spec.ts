import { DELAY, DURING_DELAY_NS } from "./sched";
import { expect, test, textTrace } from "./viewer";

const TWO_CPUS = "range=81270000000,81310000000&tracks=cpu:1,cpu:2";

test("a track is added from the picker, a slice, the details or the Tasks tab", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", TWO_CPUS);
  await viewer.button("Add track").click();
  await page.keyboard.type("pon");
  await expect(page.getByRole("checkbox")).toHaveCount(1);
  await page.getByRole("checkbox", { name: "pong 137" }).check();
  await page.keyboard.press("Escape");

  await page.mouse.dblclick(...(await viewer.point("CPU 2", DURING_DELAY_NS)));
  await expect(viewer.track("hog 135")).toBeVisible();
  await viewer.click("CPU 2", 81_304_500_000);
  await viewer.button("Add a track for victim 138").first().click();

  await page.getByRole("tab", { name: "Tasks" }).click();
  await page.getByLabel("Search tasks").fill("136");
  await viewer.button("Track for ping 136").click();
  await expect(viewer.tracks).toHaveText([
    "CPU 1",
    "CPU 2",
    "pong 137",
    "hog 135",
    "victim 138",
    "ping 136",
  ]);
});

test("tracks are hidden, and reordered by drag or keyboard", async ({ viewer, page }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.button("Hide CPU 1").click();
  const [from, to] = [
    await viewer.track("victim 138").boundingBox(),
    await viewer.track("CPU 0").boundingBox(),
  ];
  await viewer.drag([80, from.y + 20], [80, to.y + 10]);
  await expect(viewer.tracks).toHaveText(["victim 138", "CPU 0", "CPU 2", "CPU 3", "hog 135"]);

  await viewer.button("Move CPU 0").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"])
    await page.keyboard.press(key);
  await expect(viewer.tracks).toHaveText(["victim 138", "CPU 2", "CPU 3", "CPU 0", "hog 135"]);
  await viewer.drawn();
  const drawn = await viewer.colours(await viewer.point("victim 138", DURING_DELAY_NS));
  expect(drawn).toEqual([await viewer.ink("runnable")]);
});

test.describe("with 256 CPUs and 10,000 tasks", () => {
  const CPUS = 256;
  const lines = Array.from({ length: 10_000 }, (_, index) => {
    const task = (at) => (at < 0 ? ["swapper", 0] : [`job${at}`, 1000 + at]);
    const [[prev, prevPid], [next, nextPid]] = [task(index - CPUS), task(index)];
    const cpu = String(index % CPUS).padStart(3, "0");
    return (
      `  ${prev}-${prevPid} [${cpu}] d..2 ${(1 + index / 1e4).toFixed(6)}: sched_switch: ` +
      `prev_comm=${prev} prev_pid=${prevPid} prev_prio=120 prev_state=S ==> ` +
      `next_comm=${next} next_pid=${nextPid} next_prio=120`
    );
  });

  test("only visible tracks are asked for, and a pinned one stays on top", async ({
    viewer,
    page,
  }) => {
    const asked = [];
    page.on("request", (request) => {
      const url = new URL(request.url());
      if (url.pathname === "/api/frame") asked.push(url.searchParams.getAll("track"));
    });
    await viewer.open(await textTrace(lines));
    await viewer.button("Pin CPU 3").click();
    await viewer.track("CPU 5").hover();
    await page.mouse.wheel(0, 200 * 44);
    await expect(viewer.track("CPU 205")).toBeInViewport();
    expect((await viewer.track("CPU 3").boundingBox()).y).toBe((await viewer.plot.boundingBox()).y);
    await viewer.drawn();
    expect(asked.at(-1)).toEqual(expect.arrayContaining(["cpu:3", "cpu:205"]));
    expect(Math.max(...asked.map((tracks) => tracks.length))).toBeLessThan(18);
  });

  test("the Tasks tab reaches the last task", async ({ viewer, page }) => {
    await viewer.open(await textTrace(lines), "tab=tasks");
    await expect(viewer.value("Tasks listed")).toHaveText("10,000 tasks");
    await viewer.button("PID").click();
    await viewer.drawn();
    await viewer.tasks.press("End");
    await expect(viewer.selectedRow).toContainText("job9999");
    await page.keyboard.press("Enter");
    await expect(viewer.track("job9999 10999")).toBeInViewport();
  });
});
