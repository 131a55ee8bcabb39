import type { Signal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * A ref for an input that takes the focus, with its text selected, whenever `wanted` is set. That
 * happens before the next key: a signal's effect would wait for a frame, and lose what is typed.
 */
export function useFocusWhen(wanted: Signal<boolean>): RefObject<HTMLInputElement> {
  const input = useRef<HTMLInputElement>(null);
  const isWanted = wanted.value;
  useLayoutEffect(() => {
    if (!isWanted) return;
    wanted.value = false;
    input.current?.focus();
    input.current?.select();
  });
  return input;
}
