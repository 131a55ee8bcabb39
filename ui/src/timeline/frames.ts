/**
 * The latest frame, as a picture for each track. Until the next one arrives these are stretched to
 * the current range, so zooming never waits for the server.
 */
import { computed } from "@preact/signals";
import { follow } from "../api/query";
import type { Label, WireTrack } from "../api/types";
import { decodeTrack } from "../model/frame";
import type { Range } from "../model/range";
import { Bitmap, rasterise } from "../model/raster";
import { lanesOf } from "../model/rows";
import { trackExists } from "../state/pointer";
import { theme } from "../state/theme";
import { plot, visibleRows } from "../state/tracks";
import { range, trackParams } from "../state/view";

const MAX_WIDTH_DEVICE_PX = 8192;
const MAX_TRACKS = 256;

export interface Tile {
  canvas: HTMLCanvasElement;
  image: ImageData;
  range: Range;
  labels: readonly Label[];
  /** For a task, its colour number on the CPU tracks. */
  colour: number | undefined;
}

export const frames = follow("frame", () => {
  const width = Math.min(MAX_WIDTH_DEVICE_PX, Math.round(plot.value.width * plot.value.scale));
  const track = visibleRows.value
    .map((row) => row.track)
    .filter(trackExists)
    .slice(0, MAX_TRACKS);
  return width > 0 && track.length > 0
    ? { ...trackParams.value, ...range.value, width, track }
    : null;
});

/** Reuses the memory of `old`, the track's last tile, if it is the right size. */
function surfaceFor(width: number, height: number, old?: Tile): Pick<Tile, "canvas" | "image"> {
  if (old?.image.width === width && old.image.height === height) return old;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return { canvas, image: new ImageData(width, height) };
}

function drawTile(wire: WireTrack, shown: Range, width: number, scale: number, old?: Tile): Tile {
  const { canvas, image } = surfaceFor(width, Math.round(lanesOf(wire.track).height * scale), old);
  const bitmap = new Bitmap(new Uint32Array(image.data.buffer), width, scale);
  rasterise(bitmap, decodeTrack(wire), theme.value.palette);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return { canvas, image, range: shown, labels: wire.slices?.labels ?? [], colour: wire.colour };
}

const scale = computed(() => plot.value.scale);
let previous: ReadonlyMap<string, Tile> = new Map();

export const tiles = computed<ReadonlyMap<string, Tile>>(() => {
  const result = frames.result.value;
  if (!result) return new Map();
  const { start, end, width } = result.params;
  previous = new Map(
    result.answer.tracks.map((wire) => [
      wire.track,
      drawTile(wire, { start, end }, width, scale.value, previous.get(wire.track)),
    ]),
  );
  return previous;
});
