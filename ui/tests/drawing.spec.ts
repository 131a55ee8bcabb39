import {
  DELAY,
  DURING_DELAY_NS,
  VICTIM_RUNS_NS,
  VICTIM_WAKING_NS,
  VICTIM_WOKEN_NS,
  WHOLE,
} from "./sched";
import { expect, LANE, test } from "./viewer";

test("the readout tells what is under the pointer", async ({ viewer }) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.hover("CPU 2", DURING_DELAY_NS);
  await expect(viewer.value("Time")).toHaveText(/^81\.29(49|50)\d{5}$/);
  await expect(viewer.value("Track")).toHaveText("CPU 2");
  await expect(viewer.value("Task")).toHaveText("hog 135");
  await expect(viewer.value("State")).toHaveText("running");
  await expect(viewer.value("Duration")).toHaveText("29.725 ms");

  await viewer.hover("CPU 2", 81_286_350_000);
  await expect(viewer.value("Interrupt")).toHaveText(/local_timer.*302\.558 µs/);
  await expect(viewer.value("Nearest event")).toContainText("sched_stat_runtime: comm=hog");

  await viewer.hover("victim 138", DURING_DELAY_NS);
  await expect(viewer.value("State")).toHaveText("runnable");
  await expect(viewer.value("Duration")).toHaveText("29.169 ms");
  await expect(viewer.value("Woken by")).toHaveText("hog 135 on CPU 2");
});

for (const deviceScaleFactor of [1, 2]) {
  test.describe(`at ${deviceScaleFactor} device pixels to the pixel`, () => {
    test.use({ deviceScaleFactor });

    test("states and interrupts are drawn where they happened, with hard edges", async ({
      viewer,
    }) => {
      await viewer.open("sched.dat", DELAY);
      const at = async (...place) => viewer.colours(await viewer.point(...place));
      const [sleeping, runnable] = [await viewer.ink("sleeping"), await viewer.ink("runnable")];
      expect(await at("hog 135", DURING_DELAY_NS)).toEqual([await viewer.ink("running")]);
      expect(await at("CPU 2", 81_286_350_000, LANE.hardirq)).toEqual([
        await viewer.ink("hardirq"),
      ]);
      expect(await at("CPU 2", 81_286_590_000, LANE.softirq)).toEqual([
        await viewer.ink("softirq"),
      ]);
      const [x, y] = await viewer.point("victim 138", VICTIM_WOKEN_NS);
      expect(await viewer.colours([x - 5, y], 10)).toEqual([sleeping, runnable]);
    });
  });
}

test("a task has one colour on the CPUs, which its own track's name shows", async ({ viewer }) => {
  await viewer.open("sched.dat", DELAY);
  const [hog] = await viewer.colours(await viewer.point("CPU 2", DURING_DELAY_NS));
  const [victim] = await viewer.colours(await viewer.point("CPU 2", VICTIM_RUNS_NS + 200_000));
  expect(hog).not.toBe(victim);
  const rgb = hog.match(/\w\w/g).map((byte) => parseInt(byte, 16));
  await expect(viewer.track("hog 135").locator(".swatch")).toHaveCSS(
    "background-color",
    `rgb(${rgb.join(", ")})`,
  );
});

test("a long wait narrower than a pixel stays visible", async ({ viewer, page }) => {
  // Stretching the trace to 100 s makes a pixel 80 ms, against a wait of 29.
  await viewer.alter("layout", (real) => ({ ...real, last_ns: "180000000000" }));
  await viewer.open("sched.dat", "range=80564013583,180000000000&tracks=task:138.1");
  const point = await viewer.point("victim 138", DURING_DELAY_NS, LANE.wait);
  const [red, green] = (await viewer.colours(point))[0]
    .match(/\w\w/g)
    .map((hex) => parseInt(hex, 16));
  expect(red).toBeGreaterThan(2 * green);
  await page.mouse.move(...point);
  await expect(viewer.value("Wait for CPU")).toHaveText(/^(29|30)\.\d+ ms$/);
});

test("the wake arrow joins the task tracks, or the CPU's without them", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", DELAY);
  await viewer.click("CPU 2", VICTIM_RUNS_NS + 200_000);
  await expect(viewer.fact("By")).toHaveText("hog 135 on CPU 2");
  await expect(viewer.fact("Ran")).toHaveText("29.209608 ms later on CPU 2");
  const name = "Wakeup arrow from hog 135 to victim 138";
  for (const end of [
    ["hog 135", VICTIM_WAKING_NS],
    ["victim 138", VICTIM_RUNS_NS],
  ]) {
    const [x, y] = await viewer.point(...end, 14);
    expect(await viewer.colours([x - 4, y - 4], 8, 8, name)).toContain(await viewer.ink("arrow"));
  }
  await viewer.button("Hide hog 135").click();
  await viewer.button("Hide victim 138").click();
  await expect(page.getByRole("img", { name: "Wakeup arrow from CPU 2 to CPU 2" })).toBeVisible();
});

test("lost events are counted, hatched, and noted on the next row", async ({ viewer, page }) => {
  // CPU 1 loses 336 events between 246.647011775 and 246.656534209.
  await viewer.open("lost.dat", "range=246640000000,246660000000");
  await expect(page.getByRole("banner")).toContainText("16,521 events lost");
  const lost = await viewer.ink("lost");
  const hatch = await viewer.colours(await viewer.point("CPU 1", 246_650_000_000), 12);
  expect(hatch).toHaveLength(2);
  expect(hatch).toContain(lost);
  expect(await viewer.colours(await viewer.point("CPU 0", 246_650_000_000), 12)).not.toContain(
    lost,
  );
  const overview = "Event density over the whole trace";
  const { x, y, width } = await page.getByRole("img", { name: overview }).boundingBox();
  expect(await viewer.colours([x, y + 2], width, 1, overview)).toContain(lost);

  await viewer.hover("CPU 1", 246_650_000_000);
  await expect(viewer.value("State")).toHaveText("336 events lost");
  await expect(viewer.value("Duration")).toHaveText("9.522 ms");
  await viewer.click("CPU 1", 246_656_500_000, LANE.marks);
  await expect(viewer.selectedRow).toContainText("246.656534209");
  await expect(viewer.selectedRow).toContainText("336 events lost before this");
});

test("the last frame is stretched while the next is awaited, one request at a time", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat", `${WHOLE}&tracks=task:138.1`);
  const held = [];
  await page.route("**/api/frame?*", (route) => held.push(route));
  await viewer.hover("victim 138", 81_290_000_000);
  await viewer.rangeAfter(() => page.mouse.wheel(0, -500));
  await viewer.rangeAfter(() => page.mouse.wheel(0, -500));
  expect(held).toHaveLength(1);
  const point = await viewer.point("victim 138", 81_362_000_000, 23);
  expect(await viewer.colours(point)).toEqual([await viewer.ink("runnable")]);
});
