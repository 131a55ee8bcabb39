/** Changing the filter. The server sees an expression first, so the view only holds good ones. */
import { signal } from "@preact/signals";
import { ask, messageOf } from "../api/client";
import { filterParams, isActive, NO_FILTER, type Filter } from "../model/filter";
import { filter, updateView } from "./view";

/** What the expression box holds, applied or not. */
export const draftExpression = signal("");
export const filterError = signal<string | null>(null);
export const filtering = signal(false);

let attempts = 0;

/** Whether the server takes `candidate`; if not, says why. False also when overtaken by another. */
export async function vetFilter(candidate: Filter): Promise<boolean> {
  const attempt = ++attempts;
  draftExpression.value = candidate.expression;
  let error: string | null = null;
  if (isActive(candidate)) {
    filtering.value = true;
    // The server keeps the selection that this makes, so the scan is not repeated.
    error = await ask("rows", { ...filterParams(candidate), limit: 1 }).then(() => null, messageOf);
  }
  if (attempt !== attempts) return false;
  filtering.value = false;
  filterError.value = error;
  return error === null;
}

export function changeFilter(change: Partial<Omit<Filter, "expression">>): void {
  updateView({ filter: { ...filter.peek(), ...change } });
}

export async function applyExpression(text: string): Promise<void> {
  const expression = text.trim();
  if (await vetFilter({ ...filter.peek(), expression }))
    updateView({ filter: { ...filter.peek(), expression } });
}

export async function clearFilter(): Promise<void> {
  if (await vetFilter(NO_FILTER)) updateView({ filter: NO_FILTER });
}
