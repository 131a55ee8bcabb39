/** Markers A and B. */
import { computed } from "@preact/signals";
import { ask, report } from "../api/client";
import type { Range } from "../model/range";
import { snap, snapTimes } from "../model/snap";
import type { MarkerName } from "../model/view";
import { atParams, reachNs, type Spot } from "./pointer";
import { storedMarkers, trackParams, updateView } from "./view";

export const MARKER_NAMES: readonly MarkerName[] = ["a", "b"];

export const markers = computed<Record<MarkerName, bigint | null>>(() => {
  const { a, b } = storedMarkers.value;
  return { a: a === null ? null : BigInt(a), b: b === null ? null : BigInt(b) };
});

export function setMarker(name: MarkerName, timeNs: bigint | null): void {
  updateView({ markers: { ...storedMarkers.peek(), [name]: timeNs?.toString() ?? null } });
}

export function markRange(marked: Range | null): void {
  updateView({
    markers: { a: marked?.start.toString() ?? null, b: marked?.end.toString() ?? null },
  });
}

/** Places A, then B, then starts again with a new A. */
export function placeNextMarker(timeNs: bigint): void {
  const { a, b } = markers.peek();
  if (a !== null && b !== null) updateView({ markers: { a: timeNs.toString(), b: null } });
  else setMarker(a === null ? "a" : "b", timeNs);
}

/** The events on either side of a time, on any CPU. */
async function neighbours(timeNs: bigint): Promise<bigint[]> {
  const params = trackParams.peek();
  const { row } = await ask("locate", { ...params, time: timeNs });
  const { rows } = await ask("rows", { ...params, offset: Math.max(0, row - 1), limit: 2 });
  return rows.map((event) => BigInt(event.time_ns));
}

/** The time of the event nearest to a spot, on its track if it has one; else the spot's own. */
export async function snappedTime({ track, pixel }: Spot): Promise<bigint> {
  const timeNs = (pixel.start + pixel.end) / 2n;
  try {
    const candidates = track
      ? snapTimes(await ask("at", atParams(track, pixel)))
      : await neighbours(timeNs);
    return snap(timeNs, candidates, reachNs.peek());
  } catch (error) {
    report(error);
    return timeNs;
  }
}
