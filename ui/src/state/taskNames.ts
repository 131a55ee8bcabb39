/** Tasks by key. The view holds keys only, so one from a link is looked up when first shown. */
import { signal, type Signal } from "@preact/signals";
import { ask, Refusal } from "../api/client";
import type { Task } from "../api/types";
import { taskLabel } from "../model/format";

/** Undefined while being looked up, and null if the trace has no such task. */
type Lookup = Task | null | undefined;

const tasks = new Map<string, Signal<Lookup>>();

export function rememberTask(task: Task): void {
  if (task.key !== null && !tasks.has(task.key)) tasks.set(task.key, signal(task));
}

export function taskByKey(key: string): Lookup {
  const known = tasks.get(key);
  if (known) return known.value;
  const entry = signal<Lookup>(undefined);
  tasks.set(key, entry);
  ask("tasks", { task: key, limit: 1 }).then(
    ({ rows }) => (entry.value = rows.find((row) => row.key === key) ?? null),
    (error: unknown) => (error instanceof Refusal ? (entry.value = null) : tasks.delete(key)),
  );
  return entry.value;
}

export function taskLabelByKey(key: string): string {
  const task = taskByKey(key);
  if (task === null) return `No task ${key}`;
  return task ? taskLabel(task) : key;
}
