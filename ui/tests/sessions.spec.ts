import { readFile } from "node:fs/promises";
import { DELAY, VICTIM_RUNS_NS, VICTIM_WOKEN_NS } from "./sched";
import { fixture, startServer } from "./server";
import { expect, test } from "./viewer";

const SCHED = fixture("sched.dat");
const SAVED = fixture("sessions/version-1.json");

/** Ends any earlier server, and goes to a new one. All share this test's last session. */
async function start(viewer, words, fragment = "") {
  await viewer.page.goto("about:blank");
  await viewer.servers.pop()?.stop();
  const server = await startServer(words, test.info().outputPath("state"));
  viewer.servers.push(server);
  await viewer.page.goto(server.url + fragment);
  await viewer.drawn();
}

/** Waits for the page to start afresh after `action`. */
async function reopened(viewer, action) {
  await Promise.all([viewer.page.waitForEvent("load"), action()]);
  await viewer.drawn();
}

const box = (page, name) => page.getByRole("textbox", { name, exact: true });

test("a view is saved, and comes back after a restart", async ({ page, viewer }) => {
  const named = test.info().outputPath("named.json");
  const last = test.info().outputPath("state/flameline/last-session.json");
  await start(viewer, SCHED, `#v=1&${DELAY}&a=${VICTIM_WOKEN_NS}&b=${VICTIM_RUNS_NS}`);
  await viewer.filter("sched_switch");
  await page.getByRole("tab", { name: "Tasks" }).click();
  await expect.poll(() => viewer.linked("tab")).toBe("tasks");
  await expect.poll(async () => JSON.parse(await readFile(last)).view.tab).toBe("tasks");
  await viewer.drawn();
  const shown = async () => ({
    fragment: new URL(page.url()).hash,
    tracks: await viewer.tracks.allTextContents(),
    tasks: await viewer.tasks.getByRole("row").allTextContents(),
    filter: await box(page, "Filter expression").inputValue(),
  });
  const before = await shown();

  await start(viewer, "--last");
  await expect.poll(shown).toEqual(before);
  await viewer.button("Files…").click();
  await box(page, "Path of a session").fill(named);
  await viewer.button("Save").click();
  await expect(page.getByText(`Saved as ${named}`)).toBeVisible();

  await start(viewer, SCHED);
  expect(new URL(page.url()).hash).toBe("");
  await viewer.button("Files…").click();
  await box(page, "Path of a session").fill(named);
  await reopened(viewer, () => viewer.button("Load").click());
  await expect.poll(shown).toEqual(before);

  await start(viewer, ["--session", named]);
  await expect.poll(shown).toEqual(before);
});

test("a link wins over the session", async ({ viewer }) => {
  await start(viewer, ["--session", SAVED], "#v=1&tracks=cpu:3");
  await expect(viewer.tracks).toHaveCount(1);
  await expect(viewer.track("CPU 3")).toBeVisible();
  expect(viewer.range()).toBeUndefined();
});

test("a layout on a new capture says what is absent", async ({ page, viewer }) => {
  await start(viewer, ["--session", SAVED, fixture("instances-v7.dat")]);
  await expect(viewer.track("ping 181")).toBeVisible();
  await expect(page.getByRole("note")).toContainText("task hog (135)");
});

test("a file is appended with an offset, moved and removed", async ({ page, viewer }) => {
  await start(viewer, SCHED, `#v=1&${DELAY}`);
  const range = viewer.range();
  const second = page.getByRole("table", { name: "Open files" }).getByRole("row").nth(2);
  await viewer.button("Files…").click();
  await box(page, "Path of a trace").fill("<b>gone</b>.dat");
  await viewer.button("Append").click();
  await expect(page.getByRole("alert")).toContainText("<b>gone</b>.dat: No such file");

  await box(page, "Path of a trace").fill(SCHED);
  await box(page, "Its offset").fill("-1.5ms");
  await reopened(viewer, () => viewer.button("Append").click());
  expect(viewer.range()).toEqual(range);
  await expect(viewer.tracks).toHaveCount(10);
  await viewer.button("Files…").click();
  await expect(second).toContainText("80.562513583");
  await expect(second.getByRole("textbox")).toHaveValue("-1.5ms");

  await second.getByRole("textbox").fill("2s");
  await reopened(viewer, () => viewer.button("Apply offsets").click());
  await viewer.button("Files…").click();
  await expect(second).toContainText("82.564013583");
  await reopened(viewer, () => second.getByRole("button", { name: "Remove" }).click());
  await expect(viewer.tracks).toHaveCount(6);
  expect(viewer.range()).toEqual(range);
});
