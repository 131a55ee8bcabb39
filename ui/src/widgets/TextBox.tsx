import type { Signal } from "@preact/signals";
import type { ComponentChildren, JSX, Ref } from "preact";
import { Icon, type IconName } from "./Icon";

interface Props {
  icon: IconName;
  label: string;
  placeholder?: string;
  text: Signal<string>;
  invalid?: boolean;
  inputRef?: Ref<HTMLInputElement>;
  onEdit?: () => void;
  onEnter?: (event: KeyboardEvent) => void;
  /** Controls at the end of the box. */
  children?: ComponentChildren;
}

export function TextBox(props: Props): JSX.Element {
  return (
    <div class="text-box">
      <Icon name={props.icon} />
      <input
        type="text"
        ref={props.inputRef ?? null}
        aria-label={props.label}
        aria-invalid={props.invalid}
        placeholder={props.placeholder ?? props.label}
        autocomplete="off"
        spellcheck={false}
        value={props.text.value}
        onInput={(event) => {
          props.text.value = event.currentTarget.value;
          props.onEdit?.();
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !event.isComposing) props.onEnter?.(event);
        }}
      />
      {props.children}
    </div>
  );
}
