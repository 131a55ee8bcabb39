/** Light or dark. The style sheet owns the colours; the canvas reads them from it. */
import { computed, signal } from "@preact/signals";
import { parseHex, taskColours } from "../model/colour";
import { INKS, type Palette } from "../model/raster";

const STORAGE_KEY = "flameline-theme";

const system = matchMedia("(prefers-color-scheme: dark)");

function preferred(): "light" | "dark" {
  const chosen = localStorage.getItem(STORAGE_KEY);
  if (chosen === "light" || chosen === "dark") return chosen;
  return system.matches ? "dark" : "light";
}

export const themeName = signal(preferred());

function applyTheme(): void {
  document.documentElement.dataset.theme = preferred();
  themeName.value = preferred();
}

export function startTheme(): void {
  applyTheme();
  system.addEventListener("change", applyTheme);
}

/** Toggling back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = themeName.peek() === "dark" ? "light" : "dark";
  if ((next === "dark") === system.matches) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, next);
  applyTheme();
}

export interface Theme {
  palette: Palette;
  /** The value of the style sheet's variable `--NAME`. */
  css: (name: string) => string;
}

export const theme = computed<Theme>(() => {
  const style = getComputedStyle(document.documentElement);
  const known = new Map<string, string>();
  const css = (name: string): string => {
    const value = known.get(name) ?? style.getPropertyValue(`--${name}`).trim();
    known.set(name, value);
    return value;
  };
  const inks = Object.fromEntries(INKS.map((name) => [name, parseHex(css(name))]));
  const task = taskColours(themeName.value === "dark" ? 0.745 : 0.79);
  return { css, palette: { ...(inks as Omit<Palette, "task">), task } };
});
