/** The answers of `latency` and `latency-definition`, as docs/latency.md defines them. */
import type { Task } from "../api/types";

export interface Case {
  latency_ns: number;
  start_ns: string;
  end_ns: string;
  task: Task;
  cpu_key: string;
  group: string | null;
}

export interface Bucket {
  low_ns: number;
  high_ns: number;
  count: number;
}

/** The durations are null where the count is 0, and are then not shown. */
export interface Figures {
  count: number;
  min_ns: number;
  mean_ns: number;
  p50_ns: number;
  p90_ns: number;
  p99_ns: number;
  p999_ns: number;
  max_ns: number;
}

export interface Group extends Figures {
  key: string;
  name: string;
  pid?: number;
}

export interface Period {
  start_ns: string;
  end_ns: string;
  count: number;
  mean_ns: number | null;
  worst: Case | null;
}

export interface KernelHistogram {
  trigger: string;
  keys: string[];
  values: string[];
  hits: number;
  dropped: number;
  rows: { keys: { text: string }[]; values: number[] }[];
}

export interface Latency extends Figures {
  from_events: string[];
  to_events: string[];
  group_by: string;
  record: string | null;
  unpaired_starts: number;
  unpaired_ends: number;
  spanning_lost: number;
  buckets: Bucket[];
  over_time: Period[];
  groups: Group[];
  groups_total: number;
  worst: Case[];
  worst_total: number;
  histograms: KernelHistogram[];
  warnings: string[];
}

export type Setting = "preset" | "from" | "to" | "from-filter" | "to-filter" | "group";

export interface Definition {
  text: string;
  error: string | null;
  settings: Record<Setting, string | null>;
  triggers: string | null;
  triggers_error: string | null;
  presets: { name: string; title: string }[];
}

declare module "../api/types" {
  interface Answers {
    latency: Latency;
    "latency-definition": Definition;
  }
}
