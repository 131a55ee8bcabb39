import { expect, test } from "./viewer";

test("search steps forwards, backwards and round the end", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  await page.keyboard.press("/");
  await expect(page.getByLabel("Search events")).toBeFocused();
  await page.keyboard.type("SCHED_process_exec");
  for (const [key, result, time] of [
    ["Enter", "Row 167", "80.588912694"],
    ["Enter", "Row 674", "80.686904166"],
    ["Shift+Enter", "Row 167", "80.588912694"],
    ["Shift+Enter", "Row 727, wrapped", "80.694318074"],
  ]) {
    await page.keyboard.press(key);
    await expect(viewer.value("Search result")).toHaveText(result);
    await expect(viewer.selectedRow).toContainText(time);
    await expect(viewer.fact("Time")).toHaveText(time);
  }
  // The letters typed included S and D, which must not have moved the view.
  await expect(viewer.value("In view")).toHaveText("2.880 s");
});

test("a pattern is text until regular expressions are switched on", async ({ viewer, page }) => {
  await viewer.open("markers.dat");
  const box = page.getByLabel("Search events");
  await box.fill(String.raw`round 4\d of 50`);
  await viewer.button("Next match").click();
  await expect(viewer.value("Search result")).toHaveText("No match");
  await viewer.button("Regular expression").click();
  await viewer.button("Previous match").click();
  await expect(viewer.selectedRow).toContainText("round 49 of 50");
  await box.fill("round (");
  await box.press("Enter");
  await expect(viewer.value("Search result")).toContainText("is not a regular expression");
});

test("a long search shows progress, and Escape or the button ends it", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  const held = [];
  await page.route("**/api/search?*", (route) => held.push(route));
  const answer = async (json) => {
    await expect.poll(() => held.length).toBe(1);
    await held.pop().fulfill({ json: { ...json, total: 21138 } });
  };
  await page.getByLabel("Search events").fill("hog");
  for (const cancel of [
    () => page.keyboard.press("Escape"),
    () => viewer.button("Cancel").click(),
  ]) {
    await page.getByLabel("Search events").press("Enter");
    await answer({ row: null, next: 10569 });
    await expect(page.getByLabel("Search progress")).toHaveJSProperty("value", 0.5);
    await cancel();
    await answer({ row: 12000, next: 12001 });
    await viewer.drawn();
    await expect(viewer.value("Search result")).toHaveText("Cancelled");
    await expect(viewer.selectedRow).toHaveCount(0);
  }
});

test("the box has the focus before the key that follows the slash", async ({ viewer, page }) => {
  await viewer.open("sched.dat");
  await expect(page.getByLabel("Search events")).toBeVisible();
  const focused = await page.evaluate(async () => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "/", bubbles: true }));
    // Microtasks only: no frame, timer or key can come between them.
    for (let turn = 0; turn < 10; turn++) await Promise.resolve();
    return document.activeElement?.getAttribute("aria-label");
  });
  expect(focused).toBe("Search events");
});
