/** Where the time axis has its ticks, and what they say. */
import { formatTime, type Clock } from "./format";
import { pixelOf, spanOf, type Range } from "./range";

export interface Tick {
  cssPx: number;
  /** Null on a minor tick. */
  label: string | null;
}

const CHAR_CSS_PX = 6.5;
const LABEL_GAP_CSS_PX = 48;

/** The absolute time, with the decimals that `stepNs` needs, in groups of three. */
function labelOf(timeNs: bigint, stepNs: bigint, clock: Clock): string {
  if (clock === "ticks") return timeNs.toString().replace(/\B(?=(\d{3})+$)/g, " ");
  const [seconds = "", fraction = ""] = formatTime(timeNs, clock).split(".");
  const needed = Math.max(0, 10 - stepNs.toString().length);
  const decimals = fraction.slice(0, needed > 3 ? 3 * Math.ceil(needed / 3) : needed);
  return `${seconds}${decimals && "."}${decimals.replace(/(\d{3})(?=\d)/g, "$1 ")} s`;
}

/** The smallest step of 1, 2 or 5 times a power of ten whose labels do not crowd. */
function stepFor(range: Range, widthCssPx: number, clock: Clock): bigint {
  for (let power = 1n; ; power *= 10n) {
    for (const stepNs of [power, 2n * power, 5n * power]) {
      const needed = labelOf(range.end, stepNs, clock).length * CHAR_CSS_PX + LABEL_GAP_CSS_PX;
      if ((Number(stepNs) * widthCssPx) / spanOf(range) >= needed) return stepNs;
    }
  }
}

/** Starts at the last labelled tick at or before the left edge. */
export function ticksFor(range: Range, widthCssPx: number, clock: Clock): Tick[] {
  if (widthCssPx < 1) return [];
  const stepNs = stepFor(range, widthCssPx, clock);
  const minorNs = stepNs < 5n ? 1n : stepNs / 5n;
  const ticks: Tick[] = [];
  for (let timeNs = range.start - (range.start % stepNs); timeNs < range.end; timeNs += minorNs) {
    const label = timeNs % stepNs === 0n ? labelOf(timeNs, stepNs, clock) : null;
    ticks.push({ cssPx: pixelOf(range, widthCssPx, timeNs), label });
  }
  return ticks;
}
