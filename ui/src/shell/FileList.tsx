/** The open files with their offsets, and opening another. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { formatCount, oneLine } from "../model/format";
import { formatOffset } from "../model/offset";
import { changeFiles, type OpenFile, type WantedFile } from "../state/session";
import { timeText } from "../state/trace";
import { IconButton } from "../widgets/Icon";
import { Button, Field, type Attempt } from "./controls";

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

export function FileList({
  files,
  attempt,
}: {
  files: readonly OpenFile[];
  attempt: Attempt;
}): JSX.Element {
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
