/** A search through the event list in the server's short steps, once round from a starting row. */
import type { SearchStep } from "../api/types";

export interface Search {
  from: number;
  total: number;
  backward: boolean;
  step: (from: number) => Promise<SearchStep>;
  /** Told the share of all rows seen so far. */
  onProgress: (share: number) => void;
  signal: AbortSignal;
}

export type Outcome =
  | { kind: "found"; row: number; wrapped: boolean }
  | { kind: "none" }
  | { kind: "cancelled" };

export async function runSearch(search: Search): Promise<Outcome> {
  const { from, total, backward } = search;
  const firstRow = backward ? total - 1 : 0;
  let wrapped = from < 0 || from >= total;
  const origin = wrapped ? (backward ? -1 : total) : from;
  const seenAt = (row: number): number =>
    (backward ? origin - row : row - origin) + (wrapped ? total : 0);

  let next = wrapped ? firstRow : from;
  while (seenAt(next) < total) {
    const step = await search.step(next);
    if (search.signal.aborted) return { kind: "cancelled" };
    if (step.row !== null) return { kind: "found", row: step.row, wrapped };
    if (step.next === null && wrapped) break;
    wrapped ||= step.next === null;
    next = step.next ?? firstRow;
    search.onProgress(Math.min(1, seenAt(next) / total));
  }
  return { kind: "none" };
}
