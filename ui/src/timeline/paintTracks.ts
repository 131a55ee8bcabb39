/** Paints the data: each visible track's tile, its slice labels, and the grid behind them. */
import { computed } from "@preact/signals";
import { oneLine } from "../model/format";
import { STATE } from "../model/frame";
import { pixelOf } from "../model/range";
import { screenTop, SLICE_BAND, type Row } from "../model/rows";
import { ticksFor } from "../model/ticks";
import { isCpuTrack } from "../model/tracks";
import { theme } from "../state/theme";
import { clock } from "../state/trace";
import { plot, rows, scrollTop, visibleRows } from "../state/tracks";
import { range } from "../state/view";
import { rule, type Pen } from "../widgets/Canvas";
import type { Size } from "../widgets/useSize";
import { tiles, type Tile } from "./frames";

const LABEL_PAD_CSS_PX = 4;
const MIN_LABEL_CHARS = 3;

export const ticks = computed(() => ticksFor(range.value, plot.value.width, clock.value));

/** `text` if it fits, else cut with an ellipsis if allowed and enough is left to read, else empty. */
function fitted(pen: Pen, text: string, room: number, mayCut: boolean): string {
  const width = pen.measureText(text).width;
  if (width <= room) return text;
  if (!mayCut) return "";
  const chars = Array.from(text);
  for (let keep = Math.floor((chars.length * room) / width); keep >= MIN_LABEL_CHARS; keep--) {
    const cut = `${chars.slice(0, keep).join("")}…`;
    if (pen.measureText(cut).width <= room) return cut;
  }
  return "";
}

function paintTile(
  pen: Pen,
  { width, scale }: Size,
  tile: Tile,
  top: number,
  onCpu: boolean,
): void {
  const { canvas } = tile;
  const deviceWidth = Math.round(width * scale);
  const left = pixelOf(range.value, deviceWidth, tile.range.start) / scale;
  const right = pixelOf(range.value, deviceWidth, tile.range.end) / scale;
  const columnCssPx = (right - left) / canvas.width;
  // Only the columns in view: after a jump, the whole tile can be billions of pixels wide.
  const from = Math.max(0, left);
  const to = Math.min(deviceWidth / scale, right);
  if (from >= to) return;
  const source = [
    (from - left) / columnCssPx,
    0,
    (to - from) / columnCssPx,
    canvas.height,
  ] as const;
  pen.drawImage(canvas, ...source, from, top, to - from, canvas.height / scale);

  const middle = top + (SLICE_BAND[0] + SLICE_BAND[1]) / 2;
  for (const { x0, x1, state, text, faded } of tile.labels) {
    if (state === STATE.idle) continue;
    const start = Math.max(from, left + x0 * columnCssPx);
    const end = Math.min(to, left + x1 * columnCssPx);
    const quiet = faded || state === STATE.sleeping || state === STATE.unknown;
    pen.fillStyle = theme.value.css(quiet ? "muted" : "slice-text");
    const room = end - start - 2 * LABEL_PAD_CSS_PX;
    // The start of a task's name says something; that of "runnable" or "CPU 12" misleads.
    if (room > 0)
      pen.fillText(fitted(pen, oneLine(text), room, onCpu), (start + end) / 2, middle + 4);
  }
}

function paintRow(pen: Pen, size: Size, row: Row): void {
  const { css } = theme.value;
  const top = Math.round(screenTop(row, scrollTop.value) * size.scale) / size.scale;
  pen.fillStyle = css("surface");
  pen.fillRect(0, top, size.width, row.height);
  pen.fillStyle = css("grid");
  for (const tick of ticks.value)
    if (tick.label) rule(pen, size.scale, tick.cssPx, top, top + row.height);
  const isLastSticky = row.sticky && row.top + row.height === rows.value.stickyHeight;
  pen.fillStyle = css(isLastSticky ? "border-strong" : "border");
  pen.fillRect(0, top + row.height - 1, size.width, 1);
  const tile = tiles.value.get(row.track);
  if (tile) paintTile(pen, size, tile, top, isCpuTrack(row.track));
}

export function paintTracks(pen: Pen, size: Size): void {
  pen.imageSmoothingEnabled = false;
  pen.font = `11px ${theme.value.css("font")}`;
  pen.textRendering = "optimizeSpeed"; // No ligatures.
  pen.textAlign = "center";
  // Bottom first, so that pinned rows cover those scrolled under them.
  for (const row of [...visibleRows.value].reverse()) paintRow(pen, size, row);
}
