/** The open files with their offsets, and saving and loading sessions. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { messageOf } from "../api/client";
import { formatCount, oneLine } from "../model/format";
import { formatOffset } from "../model/offset";
import {
  changeFiles,
  filesOpen,
  openingShare,
  openSession,
  saveSession,
  session,
  type OpenFile,
  type WantedFile,
} from "../state/session";
import { timeText } from "../state/trace";
import { IconButton } from "../widgets/Icon";
import { Dialog } from "./Dialog";
import "./files.css";

/** Runs an action, and shows what it has to say or why it failed. */
type Attempt = (action: () => Promise<unknown>) => void;

interface FieldProps {
  label: string;
  placeholder: string;
  value: string;
  onInput: (text: string) => void;
  onEnter: () => void;
}

function Field({ label, placeholder, value, onInput, onEnter }: FieldProps): JSX.Element {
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

function Button(props: { children: string; enabled: boolean; onClick: () => void }): JSX.Element {
  return (
    <button type="button" class="button" disabled={!props.enabled} onClick={props.onClick}>
      {props.children}
    </button>
  );
}

function FileFacts({ file }: { file: OpenFile }): JSX.Element {
  const path = oneLine(file.name);
  return (
    <>
      <th scope="row" title={path}>
        <div class="clip strong">{path.replace(/.*\//, "")}</div>
        <div class="clip caption">{path.replace(/[^/]*$/, "")}</div>
      </th>
      <td class="number">{formatCount(file.events)}</td>
      <td class="number">{file.events > 0 && timeText(file.first_ns)}</td>
      <td class="number">{file.events > 0 && timeText(file.last_ns)}</td>
    </>
  );
}

function Files({ files, attempt }: { files: readonly OpenFile[]; attempt: Attempt }): JSX.Element {
  const applied = files.map((file) => formatOffset(BigInt(file.shift_ns)));
  const shifts = useSignal(applied);
  const path = useSignal("");
  const newShift = useSignal("");
  const kept = shifts.value.map((shift, keep) => ({ keep, shift: shift.trim() || "0" }));
  const added = { path: path.value.trim(), shift: newShift.value.trim() || "0" };
  const change = (wanted: readonly WantedFile[]) => (): void => attempt(() => changeFiles(wanted));
  const append = change([...kept, added]);
  return (
    <section>
      <table aria-label="Open files">
        <thead>
          <tr>
            <th>File</th>
            <th class="number">Events</th>
            <th class="number">First</th>
            <th class="number">Last</th>
            <th>Offset</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {files.map((file, index) => (
            <tr key={index}>
              <FileFacts file={file} />
              <td>
                <Field
                  label="Offset"
                  placeholder="0"
                  value={shifts.value[index] ?? ""}
                  onInput={(text) =>
                    (shifts.value = shifts.value.map((old, at) => (at === index ? text : old)))
                  }
                  onEnter={change(kept)}
                />
              </td>
              <td>
                {files.length > 1 && (
                  <IconButton
                    icon="close"
                    label="Remove"
                    onClick={change(kept.filter(({ keep }) => keep !== index))}
                  />
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <div class="files-row">
        <span class="muted spacer">An offset, such as -1.5ms, is added to the file’s times.</span>
        <Button
          enabled={kept.some(({ keep, shift }) => shift !== applied[keep])}
          onClick={change(kept)}
        >
          Apply offsets
        </Button>
      </div>
      <h3>Another file</h3>
      <div class="files-row">
        <Field
          label="Path of a trace"
          placeholder="Path of a trace"
          value={path.value}
          onInput={(text) => (path.value = text)}
          onEnter={append}
        />
        <div class="offset">
          <Field
            label="Its offset"
            placeholder="Offset"
            value={newShift.value}
            onInput={(text) => (newShift.value = text)}
            onEnter={append}
          />
        </div>
        <Button enabled={added.path !== ""} onClick={append}>
          Append
        </Button>
        <Button enabled={added.path !== ""} onClick={change([added])}>
          Open instead
        </Button>
      </div>
    </section>
  );
}

function Sessions({ attempt }: { attempt: Attempt }): JSX.Element {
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
        <Files files={session.value?.files ?? []} attempt={attempt} />
        <Sessions attempt={attempt} />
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
