/** The page as a user handles it. Any script error or refused resource fails the test. */
import { writeFile } from "node:fs/promises";
import { test as base, expect } from "@playwright/test";
import { fixture, startServer } from "./server";

/** Heights within a track at which each lane can be found. */
export const LANE = { slice: 21, hardirq: 27, softirq: 32, wait: 30, marks: 38 };

class Viewer {
  servers = [];

  constructor(page) {
    this.page = page;
    this.plot = page.getByRole("group", { name: "Timeline", exact: true });
    this.tracks = page.getByRole("list", { name: "Tracks" }).getByRole("listitem");
    this.details = page.getByRole("complementary", { name: "Details" });
    this.events = page.getByRole("grid", { name: "Events" });
    this.tasks = page.getByRole("grid", { name: "Tasks" });
    this.selectedRow = page.getByRole("row", { selected: true });
  }

  /**
   * Goes to a trace without waiting for it to be drawn. `view` is the fragment after `v=1&`; the
   * tab is Events unless it names one.
   */
  async visit(file, view = "") {
    const server = await startServer(fixture(file));
    this.servers.push(server);
    await this.page.goto(`${server.url}#v=1&${view}&tab=events`);
  }

  async open(file, view = "") {
    await this.visit(file, view);
    await this.drawn();
  }

  async drawn() {
    await expect(this.plot).toBeVisible();
    await expect(async () => {
      await this.page.evaluate(() => new Promise(requestAnimationFrame));
      await expect(this.page.locator("[aria-busy=true]")).toHaveCount(0, { timeout: 100 });
    }).toPass();
  }

  value(name) {
    return this.page.getByRole("status", { name, exact: true });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  fact(name) {
    const header = this.page.getByRole("rowheader", { name, exact: true });
    return this.details.getByRole("row").filter({ has: header }).getByRole("cell").first();
  }

  track(name) {
    return this.page.getByRole("listitem", { name, exact: true });
  }

  async cells(row) {
    return row.getByRole("gridcell").allTextContents();
  }

  /** One part of the URL's fragment. */
  linked(name) {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get(name);
  }

  range() {
    return this.linked("range")?.split(",").map(Number);
  }

  /** Waits until `action` has changed the range in the URL, and returns the new one. */
  async rangeAfter(action) {
    const before = this.linked("range");
    await action();
    await expect.poll(() => this.linked("range")).not.toBe(before);
    return this.range();
  }

  /** The page coordinates of a time on a track. The URL must hold the range. */
  async point(track, timeNs, lane = LANE.slice) {
    const [start, end] = this.range();
    const plot = await this.plot.boundingBox();
    const row = await this.track(track).boundingBox();
    return [plot.x + Math.floor(((timeNs - start) / (end - start)) * plot.width), row.y + lane];
  }

  async hover(track, timeNs, lane) {
    await this.page.mouse.move(...(await this.point(track, timeNs, lane)));
  }

  async click(track, timeNs, lane) {
    await this.page.mouse.click(...(await this.point(track, timeNs, lane)));
  }

  async drag(from, to) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 4 });
    await this.page.mouse.up();
  }

  async filter(expression) {
    const box = this.page.getByRole("textbox", { name: "Filter expression" });
    await box.fill(expression);
    await box.press("Enter");
  }

  /** The opaque colours, as `#rrggbb`, in a rectangle of a canvas given in page coordinates. */
  async colours([x, y], width = 1, height = 1, name = "Slices and events") {
    const read = (canvas, [x, y, width, height]) => {
      const box = canvas.getBoundingClientRect();
      const area = [x - box.x, y - box.y, width, height].map((n) => n * devicePixelRatio);
      const { data } = canvas.getContext("2d").getImageData(...area);
      const found = new Set();
      for (let at = 0; at < data.length; at += 4) {
        const rgb = (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
        if (data[at + 3] === 255) found.add(`#${rgb.toString(16).padStart(6, "0")}`);
      }
      return [...found];
    };
    return this.page.getByRole("img", { name }).evaluate(read, [x, y, width, height]);
  }

  /** A colour of the theme, which the legend shows too. */
  async ink(name) {
    const read = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
    const hex = await this.page.evaluate(read, name);
    return hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
  }

  /** Passes the server's answers to one query through `change`. */
  async alter(query, change) {
    await this.page.route(`**/api/${query}?*`, async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({
        json: await change(json, new URL(route.request().url()).searchParams),
      });
    });
  }
}

export const test = base.extend({
  viewer: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    const viewer = new Viewer(page);
    await use(viewer);
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await Promise.all(viewer.servers.map((server) => server.stop()));
    expect(faults).toEqual([]);
  },
});

/** Writes lines of ftrace text to a file of this test's own, and returns its path. */
export async function textTrace(lines) {
  const path = test.info().outputPath("trace.txt");
  await writeFile(path, ["# tracer: nop", "#", ...lines, ""].join("\n"));
  return path;
}

export { expect };
