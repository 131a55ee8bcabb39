import { clamp, MIN_SPAN_NS, spanOf, type Range } from "./range";

/**
 * The visible range during one movement, kept in fractions of a nanosecond. Rounding each small
 * step to whole nanoseconds would stall a deep zoom and let the point under the pointer drift.
 */
export class Camera {
  private readonly originNs: bigint;
  private offsetNs = 0;
  private spanNs: number;

  constructor(
    from: Range,
    private readonly bounds: Range,
  ) {
    this.originNs = from.start;
    this.spanNs = spanOf(from);
  }

  /** Multiplies the span by `factor`, holding still the point at `anchor` (0 left, 1 right). */
  zoom(factor: number, anchor: number): void {
    const longest = spanOf(this.bounds);
    const spanNs = clamp(this.spanNs * factor, Math.min(MIN_SPAN_NS, longest), longest);
    this.offsetNs += (this.spanNs - spanNs) * anchor;
    this.spanNs = spanNs;
    this.pan(0);
  }

  /** Moves later by a number of screen widths. */
  pan(widths: number): void {
    this.offsetNs = clamp(
      this.offsetNs + widths * this.spanNs,
      Number(this.bounds.start - this.originNs),
      Number(this.bounds.end - this.originNs) - this.spanNs,
    );
  }

  range(): Range {
    const start = this.originNs + BigInt(Math.round(this.offsetNs));
    return { start, end: start + BigInt(Math.round(this.spanNs)) };
  }
}
