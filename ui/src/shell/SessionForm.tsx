/** Saving and loading a named session. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { openSession, saveSession, session } from "../state/session";
import { Button, Field, type Attempt } from "./controls";

export function SessionForm({ attempt }: { attempt: Attempt }): JSX.Element {
  const text = useSignal(session.peek()?.path ?? "");
  const taken = useSignal<string | null>(null);
  const path = text.value.trim();
  const replaces = taken.value === path;
  const save = (): void =>
    attempt(async () => {
      const saved = await saveSession(path, replaces);
      taken.value = saved ? null : path;
      return saved ? `Saved as ${saved}` : `${path} holds another session. Replace it?`;
    });
  const load = (layoutOnly: boolean) => (): void => attempt(() => openSession(path, layoutOnly));
  return (
    <section>
      <h3>Session</h3>
      <div class="files-row">
        <Field
          label="Path of a session"
          placeholder="Path of a session, such as wakeups.json"
          value={text.value}
          onInput={(typed) => (text.value = typed)}
          onEnter={() => replaces || save()}
        />
        <Button enabled={path !== ""} onClick={save}>
          {replaces ? "Replace" : "Save"}
        </Button>
        <Button enabled={path !== ""} onClick={load(false)}>
          Load
        </Button>
        <Button enabled={path !== ""} onClick={load(true)}>
          Load layout only
        </Button>
      </div>
    </section>
  );
}
