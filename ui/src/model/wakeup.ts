/** How a wakeup is drawn and told. */
import type { Task, Wakeup } from "../api/types";
import { cpuLabel, taskLabel } from "./format";
import { cpuTrack, taskTrack } from "./tracks";

export interface ArrowEnd {
  track: string;
  timeNs: bigint;
}

/**
 * From the wake to the moment the wakee ran. Each end is on its task's track if that is shown, else
 * on its CPU's; null if an end has neither. An interrupt's wake belongs to the CPU, not to the task
 * it interrupted.
 */
export function arrowOf(
  wakeup: Wakeup,
  isShown: (track: string) => boolean,
): { from: ArrowEnd; to: ArrowEnd } | null {
  const place = (task: Task | null, cpuKey: string | null): string | undefined =>
    [task?.key && taskTrack(task.key), cpuKey && cpuTrack(cpuKey)].find(
      (track): track is string => !!track && isShown(track),
    );
  const from = place(wakeup.in_interrupt ? null : wakeup.waker, wakeup.cpu_key);
  const to = place(wakeup.wakee, wakeup.run_cpu_key);
  if (!from || !to) return null;
  return {
    from: { track: from, timeNs: BigInt(wakeup.time_ns) },
    to: { track: to, timeNs: BigInt(wakeup.run_ns ?? wakeup.time_ns) },
  };
}

export function wakerLabel(wakeup: Wakeup): string {
  const who = wakeup.in_interrupt ? "interrupt" : taskLabel(wakeup.waker);
  return `${who} on ${cpuLabel(wakeup.cpu_key)}`;
}
