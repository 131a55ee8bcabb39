/**
 * Ranges of time, and their mapping to pixels. Times are bigint because a clock that counts from
 * 1970 is past 2^53; only differences become numbers.
 */

/** Includes `start` and excludes `end`. */
export interface Range {
  start: bigint;
  end: bigint;
}

export const MIN_SPAN_NS = 20;

export function clamp<T extends number | bigint>(value: T, low: T, high: T): T {
  return value < low ? low : value > high ? high : value;
}

export function spanOf(range: Range): number {
  return Number(range.end - range.start);
}

export function contains(range: Range, timeNs: bigint): boolean {
  return range.start <= timeNs && timeNs < range.end;
}

export function sameRange(a: Range, b: Range): boolean {
  return a.start === b.start && a.end === b.end;
}

export function between(a: bigint, b: bigint): Range {
  return a < b ? { start: a, end: b } : { start: b, end: a };
}

export function rangeOf(interval: { start_ns: string; end_ns: string }): Range {
  return { start: BigInt(interval.start_ns), end: BigInt(interval.end_ns) };
}

export function pixelOf(range: Range, widthPx: number, timeNs: bigint): number {
  return (Number(timeNs - range.start) * widthPx) / spanOf(range);
}

export function timeAt(range: Range, widthPx: number, px: number): bigint {
  return range.start + BigInt(Math.floor((px * spanOf(range)) / widthPx));
}

/** The time that one pixel covers; never empty. */
export function pixelRange(range: Range, widthPx: number, px: number): Range {
  const start = timeAt(range, widthPx, px);
  const end = timeAt(range, widthPx, px + 1);
  return { start, end: end > start ? end : start + 1n };
}

/** Slides `range` into `bounds`, changing its length only if that is too long or too short. */
export function confine(range: Range, bounds: Range): Range {
  const longest = bounds.end - bounds.start;
  const asked = range.end - range.start;
  const span = clamp(asked, BigInt(Math.min(MIN_SPAN_NS, spanOf(bounds))), longest);
  const start = clamp(range.start - (span - asked) / 2n, bounds.start, bounds.end - span);
  return { start, end: start + span };
}

export function centredOn(range: Range, timeNs: bigint): Range {
  const span = range.end - range.start;
  const start = timeNs - span / 2n;
  return { start, end: start + span };
}

/** With a tenth to spare on each side, so that both ends can be seen. */
export function padded(range: Range): Range {
  const margin = (range.end - range.start) / 10n;
  return { start: range.start - margin, end: range.end + margin };
}
