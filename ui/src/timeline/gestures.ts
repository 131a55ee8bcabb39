/** What the pointer and the wheel do over the axis and the tracks. */
import { batch } from "@preact/signals";
import { Camera } from "../model/camera";
import { between, clamp, timeAt, type Range } from "../model/range";
import { glide } from "../state/motion";
import { bounds } from "../state/trace";
import { plot, scrollTop, scrollTracksTo } from "../state/tracks";
import { draftSelection, range, setRange, setSelection } from "../state/view";
import { drag, pointIn, wheelTravel } from "../widgets/drag";

const ZOOM_PER_WHEEL_CSS_PX = 0.003;
/** A pinch arrives as a wheel with Ctrl, in much smaller steps. */
const PINCH_GAIN = 4;
const MAX_WHEEL_ZOOM = 1.5;

export function timeAtX(x: number): bigint {
  const { width } = plot.peek();
  return timeAt(range.peek(), width, clamp(x, 0, width));
}

export function scrollByWheel(event: WheelEvent): void {
  event.preventDefault();
  const { x, y } = wheelTravel(event);
  // With Shift, some systems report a vertical wheel as a horizontal one.
  scrollTracksTo(scrollTop.peek() + (event.shiftKey ? y || x : y));
}

export function zoomByWheel(event: WheelEvent): void {
  if (event.shiftKey) {
    scrollByWheel(event);
    return;
  }
  event.preventDefault();
  const { x, y } = wheelTravel(event);
  const zoom = y * ZOOM_PER_WHEEL_CSS_PX * (event.ctrlKey ? PINCH_GAIN : 1);
  if (Math.abs(x) > Math.abs(y)) glide({ zoom: 0, pan: x / plot.peek().width });
  else glide({ zoom: clamp(zoom, -MAX_WHEEL_ZOOM, MAX_WHEEL_ZOOM), pan: 0 });
}

export function dragToSelect(down: PointerEvent, click: () => void): void {
  const { x } = pointIn(down);
  const fromNs = timeAtX(x);
  const swept = (dx: number): Range => between(fromNs, timeAtX(x + dx));
  drag(down, {
    click,
    move: (dx) => (draftSelection.value = swept(dx)),
    drop: (dx) =>
      batch(() => {
        draftSelection.value = null;
        setSelection(swept(dx));
      }),
  });
}

export function dragToPan(down: PointerEvent, click: () => void): void {
  const fromRange = range.peek();
  const fromTop = scrollTop.peek();
  drag(down, {
    click,
    move: (dx, dy) => {
      const camera = new Camera(fromRange, bounds.peek());
      camera.pan(-dx / plot.peek().width);
      setRange(camera.range());
      scrollTracksTo(fromTop - dy);
    },
  });
}
