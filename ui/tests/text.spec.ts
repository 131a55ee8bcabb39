import { expect, test } from "./viewer";

const NAMES = ["<b>x</b>", "two words", "a ==> b pid=1", "café 日本", "q\"uo'te\\,;", "<idle>"];

test("awkward task names stay text in the table, the tracks and the picker", async ({
  viewer,
  page,
}) => {
  await viewer.open("names.dat", "tab=tasks&tracks=");
  for (const name of NAMES) {
    await page.getByLabel("Search tasks").fill(name);
    const cell = viewer.tasks.getByRole("gridcell", { name, exact: true });
    await cell.dblclick();
    await expect(viewer.tracks.last()).toContainText(name);
  }
  await viewer.button("Add track").click();
  await expect(page.getByRole("checkbox", { name: "<b>x</b> 223" })).toBeChecked();
  await expect(page.locator("b", { hasText: /^x$/ })).toHaveCount(0);
});

test("a name with quotes can be filtered on", async ({ viewer, page }) => {
  await viewer.open("names.dat", "filter=task_rename:+pid+%3D%3D+225");
  await viewer.events.press("End");
  await expect(viewer.fact("newcomm")).toHaveText("q\"uo'te\\,;");
  await viewer.button("Filter on this newcomm").click();
  await expect.poll(() => viewer.linked("filter")).toContain("newcomm");
  await expect(viewer.value("Events listed")).toHaveText("1 of 1,350 events");
  await expect(page.getByRole("alert")).toBeHidden();
});

test("each user of a reused pid has its own track", async ({ viewer }) => {
  await viewer.open("names.dat", "tracks=task:5000.1,task:5000.2,task:5000.3");
  await expect(viewer.tracks).toHaveText([
    "reuse-first 5000",
    "reuse-second 5000 #2",
    "reuse-third 5000 #3",
  ]);
});

test("marker text with markup or a line break stays text, on one row", async ({ viewer, page }) => {
  await viewer.open("markers.dat", "only-event=ftrace/print");
  await viewer.events.press("End");
  await expect(viewer.details.locator("pre")).toContainText("w".repeat(800));
  await page.keyboard.press("ArrowUp");
  await expect(viewer.selectedRow).toContainText("<b>x</b> & café 日本");
  await expect(viewer.fact("buf")).toHaveText("<b>x</b> & café 日本");
  await expect(viewer.events).toContainText("two␊");
  await expect(page.locator("b", { hasText: /^x$/ })).toHaveCount(0);
});
