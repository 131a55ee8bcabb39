/**
 * Smooth zooming and panning. The wheel and the keys add to an amount still owed, and every
 * animation frame pays a share of it, so a notch glides and a held key moves at a steady speed.
 */
import { Camera } from "../model/camera";
import { clamp, sameRange } from "../model/range";
import { pointer } from "./pointer";
import { bounds } from "./trace";
import { plot } from "./tracks";
import { moving, range, setRange } from "./view";

/** `zoom` is the logarithm of a factor on the span; `pan` is in screen widths. */
export interface Push {
  zoom: number;
  pan: number;
}

const EASE_MS = 45;
const NEGLIGIBLE = 0.002;
/** Notches closer together than this are one movement, and so one history entry. */
const LINGER_MS = 150;
const TAP_SECONDS = 0.08;

const held = new Map<string, Push>();
let owed: Push = { zoom: 0, pan: 0 };
let anchor = 0.5;
let camera: Camera | null = null;
let lastFrameMs = 0;
let lastMoveMs = 0;

function owe(push: Push, times: number): void {
  owed = { zoom: owed.zoom + push.zoom * times, pan: owed.pan + push.pan * times };
  const at = pointer.peek();
  anchor = at ? clamp(at.x / plot.peek().width, 0, 1) : 0.5;
}

function step(active: Camera, nowMs: number): void {
  if (camera !== active) return;
  const elapsedMs = clamp(nowMs - lastFrameMs, 0, 100);
  lastFrameMs = nowMs;
  for (const speed of held.values()) owe(speed, elapsedMs / 1000);
  // Something else has set the range, and what was owed to the old one no longer applies.
  const overtaken = !sameRange(active.range(), range.peek());
  const left = Math.abs(owed.zoom) + Math.abs(owed.pan);
  if (left > 0 && !overtaken) {
    const share = left < NEGLIGIBLE ? 1 : 1 - Math.exp(-elapsedMs / EASE_MS);
    active.zoom(Math.exp(owed.zoom * share), anchor);
    active.pan(owed.pan * share);
    owed = { zoom: owed.zoom * (1 - share), pan: owed.pan * (1 - share) };
    setRange(active.range());
    lastMoveMs = nowMs;
  }
  if (!overtaken && nowMs - lastMoveMs < LINGER_MS) {
    requestAnimationFrame((next) => step(active, next));
    return;
  }
  camera = null;
  moving.value = false;
}

/** Zooms about the pointer, or about the middle when the pointer is elsewhere. */
export function glide(push: Push, times = 1): void {
  if (!camera || !sameRange(camera.range(), range.peek())) {
    const fresh = new Camera(range.peek(), bounds.peek());
    camera = fresh;
    owed = { zoom: 0, pan: 0 };
    lastFrameMs = performance.now();
    requestAnimationFrame((nowMs) => step(fresh, nowMs));
  }
  lastMoveMs = performance.now();
  moving.value = true;
  owe(push, times);
}

/** Moves at `speed` a second until `release`. The briefest tap still moves a little. */
export function hold(key: string, speed: Push): void {
  glide(speed, held.has(key) ? 0 : TAP_SECONDS);
  held.set(key, speed);
}

export function release(key: string): void {
  held.delete(key);
}

export function releaseAll(): void {
  held.clear();
}
