/** Searching the event list. */
import { signal } from "@preact/signals";
import { ask, messageOf } from "../api/client";
import { formatCount } from "../model/format";
import { runSearch, type Outcome } from "../model/search";
import { cursor, eventScroll, goToRow, listKey } from "./eventList";
import { listParams } from "./view";

export const searchText = signal("");
export const searchIsRegex = signal(false);
/** The share of the list seen, while a search runs. */
export const searchProgress = signal<number | null>(null);
export const searchNote = signal<{ text: string; failed: boolean } | null>(null);
/** Set to ask the search box to take the keyboard; the box clears it. */
export const searchWanted = signal(false);

let running: AbortController | null = null;

/** Whether there was a search to cancel. */
export function cancelSearch(): boolean {
  if (!running) return false;
  running.abort();
  running = null;
  searchProgress.value = null;
  searchNote.value = { text: "Cancelled", failed: false };
  return true;
}

export function resetSearch(): void {
  cancelSearch();
  searchNote.value = null;
}

listKey.subscribe(resetSearch);

function startRow(backward: boolean, total: number): number {
  const at = cursor.peek();
  const top = eventScroll.top.peek();
  if (!at) return backward && top === 0 ? total - 1 : top;
  return at.row + (backward ? -1 : Number(at.exact));
}

async function find(backward: boolean, abort: AbortSignal): Promise<Outcome> {
  const list = listParams.peek();
  const params = { ...list, grep: searchText.peek(), regex: searchIsRegex.peek(), backward };
  const { total } = await ask("rows", { ...list, limit: 1 });
  return runSearch({
    from: startRow(backward, total),
    total,
    backward,
    step: (from) => ask("search", { ...params, from }),
    onProgress: (share) => (searchProgress.value = share),
    signal: abort,
  });
}

export async function search(backward: boolean): Promise<void> {
  resetSearch();
  if (searchText.peek() === "") return;
  const own = (running = new AbortController());
  searchProgress.value = 0;
  let note = { text: "No match", failed: true };
  try {
    const outcome = await find(backward, own.signal);
    if (outcome.kind === "found") {
      await goToRow(outcome.row);
      const text = `Row ${formatCount(outcome.row + 1)}${outcome.wrapped ? ", wrapped" : ""}`;
      note = { text, failed: false };
    }
  } catch (error) {
    note = { text: messageOf(error), failed: true };
  }
  if (running !== own) return;
  running = null;
  searchProgress.value = null;
  searchNote.value = note;
}
