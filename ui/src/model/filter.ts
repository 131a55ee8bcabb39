/** The user's choice of events, and how it is put to the server. */
import type { Params } from "../api/types";

export const FACETS = ["event", "task", "cpu"] as const;
export type Facet = (typeof FACETS)[number];

export const TARGETS = ["both", "tracks", "list"] as const;
export type Target = (typeof TARGETS)[number];

/** With no keys, a choice keeps everything in either mode. */
export interface Choice {
  mode: "only" | "hide";
  keys: readonly string[];
}

export interface Filter extends Record<Facet, Choice> {
  expression: string;
  target: Target;
}

const MAX_ARRAY_ITEMS = 16;
const ANY: Choice = { mode: "only", keys: [] };

export const NO_FILTER: Filter = {
  expression: "",
  event: ANY,
  task: ANY,
  cpu: ANY,
  target: "both",
};

export function isActive(filter: Filter): boolean {
  return filter.expression !== "" || FACETS.some((facet) => filter[facet].keys.length > 0);
}

export function filterParams(filter: Filter): Params {
  const params: Params = { filter: filter.expression || undefined };
  for (const facet of FACETS) {
    const { mode, keys } = filter[facet];
    params[mode === "hide" ? `hide-${facet}` : facet] = keys;
  }
  return params;
}

export function paramsFor(filter: Filter, part: "tracks" | "list"): Params {
  return filter.target === "both" || filter.target === part ? filterParams(filter) : {};
}

export function toggled(choice: Choice, key: string): Choice {
  const { mode, keys } = choice;
  return {
    mode,
    keys: keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key],
  };
}

/** An expression for the events of one type whose field has this value. */
export function fieldExpression(eventName: string, field: string, value: string): string {
  // The language compares arrays an element at a time.
  if (/^\[-?\d+(, -?\d+)*\]$/.test(value)) {
    const items = value.slice(1, -1).split(", ").slice(0, MAX_ARRAY_ITEMS);
    return `${eventName}: ${items.map((item, at) => `${field}[${at}] == ${item}`).join(" && ")}`;
  }
  const isNumber = /^(-?(0|[1-9]\d*)|0x[0-9a-f]+)$/.test(value);
  const literal = isNumber ? value : `"${value.replace(/["\\]/g, "\\$&")}"`;
  return `${eventName}: ${field} == ${literal}`;
}
