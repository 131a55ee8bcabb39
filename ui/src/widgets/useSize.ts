import { useSignal, type ReadonlySignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** In CSS pixels; `scale` is device pixels to one of those. */
export interface Size {
  width: number;
  height: number;
  scale: number;
}

export function useSize(ref: RefObject<HTMLElement>): ReadonlySignal<Size> {
  const size = useSignal<Size>({ width: 0, height: 0, scale: 1 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    let resolution: MediaQueryList | undefined;
    const measure = (): void => {
      const { width, height } = element.getBoundingClientRect();
      size.value = { width, height, scale: devicePixelRatio };
      // Moving to another screen changes the scale without changing any size.
      resolution?.removeEventListener("change", measure);
      resolution = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
      resolution.addEventListener("change", measure);
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => {
      observer.disconnect();
      resolution?.removeEventListener("change", measure);
    };
  }, [ref, size]);
  return size;
}
