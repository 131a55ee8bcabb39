/** The top row: what is open, what is wrong with it, the filter, theme and help. */
import type { JSX } from "preact";
import { countOf, lostLabel, oneLine } from "../model/format";
import { helpOpen } from "../state/keys";
import { filesOpen, session } from "../state/session";
import { themeName, toggleTheme } from "../state/theme";
import { fileNames, layout } from "../state/trace";
import { Icon, IconButton } from "../widgets/Icon";
import { Popover } from "../widgets/Popover";
import { FilterBar } from "./FilterBar";

function Warnings({ warnings }: { warnings: readonly string[] }): JSX.Element {
  const button = (
    <>
      <Icon name="warning" />
      {countOf(warnings.length, "warning")}
    </>
  );
  return (
    <Popover label="Warnings" class="warning" button={button}>
      <ul class="warnings">
        {warnings.map((warning, index) => (
          <li key={index}>{oneLine(warning)}</li>
        ))}
      </ul>
    </Popover>
  );
}

export function Header({ withFilter }: { withFilter: boolean }): JSX.Element {
  const { lost_events: lost = 0, warnings = [] } = layout.value ?? {};
  return (
    <header class="header">
      <h1>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path d="M1 11h14v4H1z" fill="#d9480f" />
          <path d="M3 6h9v4H3z" fill="#f08c00" />
          <path d="M6 1h4v4H6z" fill="#fcc419" />
        </svg>
        flameline
      </h1>
      <span class="files clip" title={fileNames.value}>
        {fileNames.value}
      </span>
      {session.value && (
        <button type="button" class="button" onClick={() => (filesOpen.value = true)}>
          Files…
        </button>
      )}
      {lost > 0 && <span class="lost-badge">{lostLabel(lost)}</span>}
      {warnings.length > 0 && <Warnings warnings={warnings} />}
      {withFilter ? <FilterBar /> : <span class="spacer" />}
      <IconButton
        icon="theme"
        label="Dark theme"
        pressed={themeName.value === "dark"}
        onClick={toggleTheme}
      />
      <IconButton icon="help" label="Help" onClick={() => (helpOpen.value = true)} />
    </header>
  );
}
