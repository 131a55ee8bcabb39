/** What the Latency tab measures and lists. The server reads and writes the definitions' text. */
import { batch, computed, signal } from "@preact/signals";
import { ask, messageOf } from "../api/client";
import type { Params } from "../api/types";
import { padded, rangeOf } from "../model/range";
import { cpuTrack } from "../model/tracks";
import { markRange } from "../state/markers";
import { addTaskTrack, addTrack } from "../state/tracks";
import { setRange, updateView, view } from "../state/view";
import type { Bucket, Case, Group } from "./answers";

const MAX_DEFINITIONS = 8;

export const definitions = computed(() => view.value.latency);
export const definitionText = computed<string | undefined>(() => definitions.value[0]);
export const scale = signal<"log" | "linear">("log");

interface Pick {
  bucket?: Bucket | undefined;
  group?: Group | undefined;
}

const lastPick = signal<Pick & { of?: string | undefined }>({});

/** The bar and the group whose cases are listed. Another definition starts with none. */
export const picked = computed<Pick>(() =>
  lastPick.value.of === definitionText.value ? lastPick.value : {},
);

export function pick(change: Pick): void {
  lastPick.value = { ...picked.peek(), ...change, of: definitionText.peek() };
}

/** Whether a definition says more than a preset's name, and so is worth keeping. */
export function isCustom(text: string): boolean {
  return /^(from|to|group)/m.test(text);
}

export function showDefinition(text: string): void {
  const others = definitions.peek().filter((other) => other !== text && isCustom(other));
  updateView({ latency: [text, ...others].slice(0, MAX_DEFINITIONS) });
}

/** Shows the definition that `params` give, or returns what is wrong with it. */
export async function define(params: Params): Promise<string | null> {
  try {
    const { text, error } = await ask("latency-definition", params);
    if (error === null) showDefinition(text);
    return error;
  } catch (error) {
    return messageOf(error);
  }
}

export function goTo(found: Case): void {
  batch(() => {
    addTrack(cpuTrack(found.cpu_key));
    addTaskTrack(found.task);
    setRange(padded(rangeOf(found)));
    markRange(rangeOf(found));
  });
}
