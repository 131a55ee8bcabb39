import { readFile, writeFile } from "node:fs/promises";
import { fixture } from "./server";
import { expect, test, textTrace } from "./viewer";

test("a trace opens on all its CPUs, its busiest tasks and its first event", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat");
  await expect(page).toHaveTitle("sched.dat – flameline");
  await expect(viewer.tracks).toHaveCount(10);
  await expect(viewer.tracks).toContainText(["CPU 0", "CPU 1", "CPU 2", "CPU 3", "cyclictest 134"]);
  await expect(viewer.value("In view")).toHaveText("2.880 s");
  await expect(viewer.value("Events listed")).toHaveText("21,138 events");
  const first = await viewer.cells(viewer.events.getByRole("row").nth(1));
  expect(first.slice(0, 5)).toEqual(["1", "80.564013583", "1", "sh", "133"]);
  expect(first[6]).toBe("sys_exit_write");
});

test("progress shows until the server is ready", async ({ viewer, page }) => {
  let loading = true;
  await viewer.alter("status", (real) =>
    loading ? { ...real, state: "loading", progress: 0.42 } : real,
  );
  await viewer.visit("sched.dat");
  await expect(page.getByRole("heading", { name: "Loading sched.dat" })).toBeVisible();
  await expect(page.getByRole("progressbar", { name: "Loading" })).toHaveJSProperty("value", 0.42);
  loading = false;
  await expect(viewer.value("Events listed")).toHaveText("21,138 events");
});

test("the page says when the server has gone", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  await viewer.servers[0].stop();
  await expect(page.getByRole("alert")).toContainText("flameline is no longer answering");
});

test("the page catches up when a lost connection returns", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  await page.route("**/api/**", (route) => route.abort());
  await viewer.events.press("End");
  await expect(page.getByRole("alert")).toBeVisible();
  await page.unroute("**/api/**");
  await expect(page.getByRole("alert")).toBeHidden();
  await expect(viewer.events.getByRole("row").last()).toContainText("83.443843913");
});

test("an empty trace says so", async ({ viewer, page }) => {
  await viewer.visit(await textTrace([]));
  await expect(page.getByRole("heading", { name: "This trace holds no events" })).toBeVisible();
});

test("a cut-off file shows its warning", async ({ viewer, page }) => {
  const whole = await readFile(fixture("sched.dat"));
  const path = test.info().outputPath("cut.dat");
  await writeFile(path, whole.subarray(0, whole.length - 30_000));
  await viewer.open(path);
  await page.getByRole("button", { name: /\d warning/ }).click();
  await expect(page.getByRole("dialog", { name: "Warnings" })).toContainText(/cut/);
});

test("a trace without switches says what to record for its Tasks tab", async ({ viewer, page }) => {
  await viewer.open(
    await textTrace(["  app-7  [000] ....  5.000001: tracing_mark_write: hello"]),
    "tab=tasks",
  );
  await expect(page.getByRole("tabpanel")).toContainText("trace-cmd record -e sched_switch");
});

test("a clock of ticks is not shown as seconds", async ({ viewer }) => {
  await viewer.alter("layout", (real) => ({ ...real, clock_is_ns: false }));
  await viewer.open("sched.dat");
  await expect(viewer.value("In view")).toHaveText("2,879,830,331 ticks");
  expect((await viewer.cells(viewer.events.getByRole("row").nth(1)))[1]).toBe("80564013583");
});

test("the theme follows the system until it is toggled, on the canvas too", async ({
  viewer,
  page,
}) => {
  await viewer.open("sched.dat");
  const { x, y } = await viewer.plot.boundingBox();
  const ground = async () => (await viewer.colours([x + 3, y + 1]))[0];
  expect(await ground()).toBe("#ffffff");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect.poll(ground).toBe("#15181e");
  await viewer.button("Dark theme").click();
  await page.reload();
  await expect.poll(ground).toBe("#ffffff");
});

test("? lists the keys", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("Zoom in and out");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
});
