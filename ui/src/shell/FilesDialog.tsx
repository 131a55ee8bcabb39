/** The dialog for files and sessions, with the progress or outcome of the last action. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { messageOf } from "../api/client";
import { oneLine } from "../model/format";
import { filesOpen, openingShare, session } from "../state/session";
import type { Attempt } from "./controls";
import { Dialog } from "./Dialog";
import { FileList } from "./FileList";
import { SessionForm } from "./SessionForm";
import "./files.css";

function Body(): JSX.Element {
  const outcome = useSignal<{ text: string; failed: boolean } | null>(null);
  const share = openingShare.value;
  const attempt: Attempt = (action) => {
    outcome.value = null;
    action().then(
      (text) => (outcome.value = typeof text === "string" ? { text, failed: false } : null),
      (error: unknown) => (outcome.value = { text: messageOf(error), failed: true }),
    );
  };
  return (
    <>
      <fieldset disabled={share !== null}>
        <FileList files={session.value?.files ?? []} attempt={attempt} />
        <SessionForm attempt={attempt} />
      </fieldset>
      <footer>
        {share !== null && <progress aria-label="Opening" value={share} />}
        {outcome.value && (
          <p
            class={outcome.value.failed ? "error" : ""}
            role={outcome.value.failed ? "alert" : "status"}
          >
            {oneLine(outcome.value.text)}
          </p>
        )}
        {share === null && !outcome.value && (
          <p class="muted">
            Paths are on the machine that runs flameline, and start from{" "}
            {oneLine(session.value?.folder ?? "")}
          </p>
        )}
      </footer>
    </>
  );
}

export function FilesDialog(): JSX.Element {
  return (
    <Dialog title="Files and sessions" name="files" open={filesOpen}>
      <Body />
    </Dialog>
  );
}
