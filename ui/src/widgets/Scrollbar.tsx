import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { maxPosition, positionOfThumb, thumbOf, type Extent } from "../model/scroll";
import { drag, pointIn } from "./drag";
import { useSize } from "./useSize";

interface Props {
  label: string;
  /** The id of what scrolls. */
  controls: string;
  extent: Extent;
  position: number;
  onScroll: (position: number) => void;
}

export function Scrollbar({ label, controls, extent, position, onScroll }: Props): JSX.Element {
  const ref = useRef<HTMLDivElement>(null);
  const rail = useSize(ref).value.height;
  const [top, length] = thumbOf(extent, position, rail);

  const onPointerDown = (event: PointerEvent): void => {
    const { y } = pointIn(event);
    const onThumb = y >= top && y < top + length;
    const from = onThumb ? top : y - length / 2;
    if (!onThumb) onScroll(positionOfThumb(extent, from, rail));
    drag(event, { move: (_, dy) => onScroll(positionOfThumb(extent, from + dy, rail)) });
  };

  return (
    <div
      ref={ref}
      class="scrollbar"
      role="scrollbar"
      aria-label={label}
      aria-controls={controls}
      aria-valuemin={0}
      aria-valuemax={maxPosition(extent)}
      aria-valuenow={position}
      onPointerDown={onPointerDown}
    >
      {maxPosition(extent) > 0 && <div class="thumb" style={{ top, height: length }} />}
    </div>
  );
}
