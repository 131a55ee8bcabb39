/** Rows under the header that say what has gone wrong. */
import type { JSX } from "preact";
import { connection, problem } from "../api/client";
import { isActive } from "../model/filter";
import { oneLine } from "../model/format";
import { filterError } from "../state/filter";
import { sessionNotes } from "../state/session";
import { filter } from "../state/view";
import { IconButton } from "../widgets/Icon";

const DISCONNECTED = {
  gone: "flameline is no longer answering. If it has stopped, its terminal says why. This page carries on if the connection returns.",
  refused:
    "This page's token was refused. Open the address that flameline printed when it started.",
};

export function Notices(): JSX.Element {
  if (connection.value !== "up") {
    return (
      <p class="notice error" role="alert">
        {DISCONNECTED[connection.value]}
      </p>
    );
  }
  return (
    <>
      {filterError.value !== null && (
        <p class="notice error" role="alert">
          <span>
            <b>Filter not applied:</b> {oneLine(filterError.value.replace(/^filter: /, ""))}
            {isActive(filter.value) && (
              <span class="muted"> (The previous filter is still in use.)</span>
            )}
          </span>
        </p>
      )}
      {sessionNotes.value.length > 0 && (
        <p class="notice" role="note">
          <span>
            {sessionNotes.value.map((note, index) => (
              <span key={index} class="session-note">
                {oneLine(note)}
              </span>
            ))}
          </span>
          <IconButton
            icon="close"
            label="Dismiss notes"
            onClick={() => (sessionNotes.value = [])}
          />
        </p>
      )}
      {problem.value !== null && (
        <p class="notice error" role="alert">
          <span>{oneLine(problem.value)}</span>
          <IconButton icon="close" label="Dismiss" onClick={() => (problem.value = null)} />
        </p>
      )}
    </>
  );
}
