import { useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useSize, type Size } from "./useSize";

export type Pen = CanvasRenderingContext2D;

interface Props {
  label: string;
  /** Draws in CSS pixels on a cleared canvas, and again whenever a signal it read changes. */
  paint: (pen: Pen, size: Size) => void;
}

/** A canvas that covers its parent, with a pixel for every pixel of the screen. */
export function Canvas({ label, paint }: Props): JSX.Element {
  const ref = useRef<HTMLCanvasElement>(null);
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  useSignalEffect(() => {
    const { width, height, scale } = size.value;
    const canvas = ref.current;
    const pen = canvas?.getContext("2d");
    if (!canvas || !pen || width < 1 || height < 1) return;
    if (canvas.width !== Math.round(width * scale)) canvas.width = Math.round(width * scale);
    if (canvas.height !== Math.round(height * scale)) canvas.height = Math.round(height * scale);
    // Exactly as large as its pixels: at a scale of 1.25, filling the frame would resample them.
    canvas.style.width = `${canvas.width / scale}px`;
    canvas.style.height = `${canvas.height / scale}px`;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.save();
    pen.scale(scale, scale);
    paint(pen, size.value);
    pen.restore();
  });
  return (
    <div ref={frame} class="canvas-frame">
      <canvas ref={ref} role="img" aria-label={label} />
    </div>
  );
}

/** A vertical line on whole device pixels, so that it is never blurred. */
export function rule(pen: Pen, scale: number, x: number, top: number, bottom: number): void {
  const thickness = Math.max(1, Math.floor(scale));
  pen.fillRect(Math.floor(x * scale) / scale, top, thickness / scale, bottom - top);
}
