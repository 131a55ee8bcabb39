/** What the forms of the Files dialog are made of. */
import type { JSX } from "preact";

/** Runs an action, and shows what it has to say or why it failed. */
export type Attempt = (action: () => Promise<unknown>) => void;

interface FieldProps {
  label: string;
  placeholder: string;
  value: string;
  onInput: (text: string) => void;
  onEnter: () => void;
}

export function Field({ label, placeholder, value, onInput, onEnter }: FieldProps): JSX.Element {
  return (
    <div class="text-box">
      <input
        type="text"
        aria-label={label}
        placeholder={placeholder}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.isComposing && onEnter()}
      />
    </div>
  );
}

export function Button(props: {
  children: string;
  enabled: boolean;
  onClick: () => void;
}): JSX.Element {
  return (
    <button type="button" class="button" disabled={!props.enabled} onClick={props.onClick}>
      {props.children}
    </button>
  );
}
