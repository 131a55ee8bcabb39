import type { JSX } from "preact";
import { formatCount, oneLine } from "../model/format";

export interface Option {
  key: string;
  label: string;
  detail: string;
}

/** The first options that match a search, and how many match in all. */
export interface Options {
  shown: readonly Option[];
  total: number;
}

interface Props {
  options: Options;
  isChecked: (key: string) => boolean;
  onToggle: (key: string) => void;
}

export function Checklist({ options, isChecked, onToggle }: Props): JSX.Element {
  const more = options.total - options.shown.length;
  return (
    <div class="checklist">
      {options.shown.map(({ key, label, detail }) => (
        <label key={key}>
          <input
            type="checkbox"
            aria-label={oneLine(label)}
            checked={isChecked(key)}
            onChange={() => onToggle(key)}
          />
          <span class="clip">{oneLine(label)}</span>
          <span class="muted">{detail}</span>
        </label>
      ))}
      {more > 0 && <p class="muted">{formatCount(more)} more; type to narrow the list</p>}
      {options.total === 0 && <p class="muted">Nothing matches</p>}
    </div>
  );
}
