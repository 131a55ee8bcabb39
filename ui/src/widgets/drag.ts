import { batch } from "@preact/signals";
import { moving } from "../state/view";

const CLICK_SLOP_CSS_PX = 3;

interface Handlers {
  /** Given the distance from where the drag began. */
  move: (dx: number, dy: number) => void;
  drop?: (dx: number, dy: number) => void;
  /** Instead of the others, if the pointer hardly moved. */
  click?: () => void;
}

/** Follows the main button from `down` until it is let go, also outside the window. */
export function drag(down: PointerEvent, handlers: Handlers): void {
  const element = down.currentTarget;
  if (down.button !== 0 || !(element instanceof HTMLElement)) return;
  const listening = new AbortController();
  let dragged = false;
  let dx = 0;
  let dy = 0;

  const onMove = (event: PointerEvent): void => {
    dx = event.clientX - down.clientX;
    dy = event.clientY - down.clientY;
    dragged ||= Math.hypot(dx, dy) > CLICK_SLOP_CSS_PX;
    if (!dragged) return;
    batch(() => {
      moving.value = true;
      handlers.move(dx, dy);
    });
  };
  const onEnd = (event: PointerEvent): void => {
    listening.abort();
    if (dragged) {
      handlers.drop?.(dx, dy);
      moving.value = false;
    } else if (event.type === "pointerup") handlers.click?.();
  };

  down.stopPropagation();
  element.setPointerCapture(down.pointerId);
  // On the window, because a virtual list may remove the element in mid-drag.
  addEventListener("pointermove", onMove, { signal: listening.signal });
  addEventListener("pointerup", onEnd, { signal: listening.signal });
  addEventListener("pointercancel", onEnd, { signal: listening.signal });
}

/** The pointer's position within the element that is handling `event`. */
export function pointIn(event: MouseEvent): { x: number; y: number } {
  const { left, top } = (event.currentTarget as HTMLElement).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** A wheel's travel in CSS pixels, whether the device reports pixels, lines or pages. */
export function wheelTravel(event: WheelEvent): { x: number; y: number } {
  const unit = [1, 20, 400][event.deltaMode] ?? 1;
  return { x: event.deltaX * unit, y: event.deltaY * unit };
}
