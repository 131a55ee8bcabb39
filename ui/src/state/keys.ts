/** The keys that work anywhere outside a text box. */
import { signal } from "@preact/signals";
import { chosenRange, fit, focusedEvent } from "./focus";
import { markRange, placeNextMarker, snappedTime } from "./markers";
import { hold, release, releaseAll, type Push } from "./motion";
import { hoveredSpot } from "./pointer";
import { cancelSearch, search, searchWanted } from "./search";
import { bounds } from "./trace";
import { focus, setRange, setSelection, updateView } from "./view";

export const helpOpen = signal(false);

/** By position on the keyboard, whatever its layout. Speeds are per second. */
const MOVES: Partial<Record<string, Push>> = {
  KeyW: { zoom: -3.5, pan: 0 },
  KeyS: { zoom: 3.5, pan: 0 },
  KeyA: { zoom: 0, pan: -0.9 },
  KeyD: { zoom: 0, pan: 0.9 },
};

function mark(event: KeyboardEvent): void {
  const spot = hoveredSpot.peek();
  const selected = focusedEvent.peek();
  const chosen = chosenRange.peek();
  const inList = event.target instanceof Element && event.target.closest("[role=grid]") !== null;
  if (event.shiftKey) markRange(chosen);
  else if (selected && (inList || !spot)) placeNextMarker(BigInt(selected.time_ns));
  else if (spot) void snappedTime(spot).then(placeNextMarker);
  else if (chosen) markRange(chosen);
}

function backOut(): void {
  if (cancelSearch()) return;
  if (focus.peek()) updateView({ focus: null });
  else setSelection(null);
}

function openSearch(): void {
  updateView({ tab: "events" });
  searchWanted.value = true;
}

/** By the character typed. */
const COMMANDS: Partial<Record<string, (event: KeyboardEvent) => void>> = {
  f: fit,
  m: mark,
  n: (event) => void search(event.shiftKey),
  "0": () => setRange(bounds.peek()),
  "/": openSearch,
  "?": () => (helpOpen.value = true),
  escape: backOut,
};

function onKeyDown(event: KeyboardEvent): void {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof Element && target.closest("dialog, [role=dialog]")) return;
  if (target instanceof HTMLInputElement && target.type === "text") {
    if (event.key === "Escape" && !cancelSearch()) target.blur();
    return;
  }
  const move = MOVES[event.code];
  const command = COMMANDS[event.key.toLowerCase()];
  if (move) hold(event.code, move);
  else if (command) command(event);
  else return;
  event.preventDefault();
}

export function startKeys(): void {
  addEventListener("keydown", onKeyDown);
  addEventListener("keyup", (event) => release(event.code));
  addEventListener("blur", releaseAll);
}
