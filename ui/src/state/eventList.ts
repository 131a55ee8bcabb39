/** The position in the event list, kept in step with what is selected on the tracks. */
import { batch, computed, effect, signal } from "@preact/signals";
import { ask, queryString, report } from "../api/client";
import type { Params, TraceEvent } from "../api/types";
import { topToShow } from "../model/scroll";
import type { Focus } from "../model/view";
import { focusEvent } from "./focus";
import { focus, listParams } from "./view";

export const eventScroll = { top: signal(0), visible: signal(1) };

/**
 * The row that keys and search go on from. `exact` if it is the selected event itself, and not
 * just the first row at or after a selected slice or an event that the filter hides.
 */
export const cursor = signal<{ row: number; exact: boolean } | null>(null);

/** Equal for equal lists. Row numbers mean nothing across a change of it. */
export const listKey = computed(() => queryString(listParams.value));

/** The list and selection that `cursor` stands for, or is being found for. */
let placed = "";

function placeOf(target: Focus | null): string {
  return JSON.stringify([listKey.value, target]);
}

function moveCursor(row: number, exact: boolean): void {
  const { top, visible } = eventScroll;
  batch(() => {
    cursor.value = { row, exact };
    top.value = topToShow(row, top.peek(), visible.peek());
  });
}

/** Selects a row. `loaded` is its event, if the caller has it. */
export async function goToRow(row: number, loaded?: TraceEvent): Promise<void> {
  const key = listKey.peek();
  moveCursor(row, true);
  const event =
    loaded ?? (await ask("rows", { ...listParams.peek(), offset: row, limit: 1 })).rows[0];
  if (!event || cursor.peek()?.row !== row || listKey.peek() !== key) return;
  placed = placeOf({ kind: "event", id: event.id });
  focusEvent(event);
}

function whereIs(target: Focus): Params {
  return target.kind === "event" ? { id: target.id } : { time: BigInt(target.timeNs) };
}

export function startEventList(): void {
  listKey.subscribe(() => (eventScroll.top.value = 0));
  effect(() => {
    const target = focus.value;
    const place = placeOf(target);
    if (place === placed) return;
    placed = place;
    cursor.value = null;
    if (!target) return;
    ask("locate", { ...listParams.peek(), ...whereIs(target) }).then(({ row, total, exact }) => {
      if (placed === place && total > 0)
        moveCursor(Math.min(row, total - 1), exact && target.kind === "event");
    }, report);
  });
}
