/**
 * Scrolling by numbers instead of by a tall element. Browsers cap an element near 33 million
 * pixels, under two million rows; a position that is a row number has no cap and stays exact.
 */
import { clamp } from "./range";

/** In any one unit: rows or pixels. */
export interface Extent {
  total: number;
  visible: number;
}

const MIN_THUMB_CSS_PX = 24;
const PAGE_ROWS = 100;

export function maxPosition({ total, visible }: Extent): number {
  return Math.max(0, total - visible);
}

export function thumbOf(extent: Extent, position: number, railCssPx: number): [number, number] {
  const share = extent.visible / Math.max(1, extent.total);
  const length = Math.min(railCssPx, Math.max(MIN_THUMB_CSS_PX, share * railCssPx));
  return [((railCssPx - length) * position) / Math.max(1, maxPosition(extent)), length];
}

export function positionOfThumb(extent: Extent, thumbCssPx: number, railCssPx: number): number {
  const travel = railCssPx - thumbOf(extent, 0, railCssPx)[1];
  return Math.round(clamp(thumbCssPx / Math.max(1, travel), 0, 1) * maxPosition(extent));
}

/** The first visible row after bringing `row` into view: by a step if near, else to the middle. */
export function topToShow(row: number, top: number, visible: number): number {
  if (row < top - visible || row > top + 2 * visible) return Math.max(0, row - (visible >> 1));
  return clamp(top, row - visible + 1, row);
}

/** Rows to fetch around the visible ones. It changes once a page, not with every row scrolled. */
export function windowAround(top: number, visible: number): { offset: number; limit: number } {
  const offset = Math.max(0, Math.floor(top / PAGE_ROWS - 0.5) * PAGE_ROWS);
  return { offset, limit: Math.min(1000, (Math.ceil(visible / PAGE_ROWS) + 2) * PAGE_ROWS) };
}

/** The row that a navigation key leads to from `row`; null for any other key. */
export function rowAfterKey(key: string, row: number, extent: Extent): number | null {
  const targets: Partial<Record<string, number>> = {
    ArrowUp: row - 1,
    ArrowDown: row + 1,
    PageUp: row - extent.visible,
    PageDown: row + extent.visible,
    Home: 0,
    End: extent.total - 1,
  };
  const target = targets[key];
  return target === undefined || extent.total === 0 ? null : clamp(target, 0, extent.total - 1);
}
