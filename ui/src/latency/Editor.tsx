/** The form for a definition: its events, fields, filters and grouping, its file and its triggers. */
import { useSignal } from "@preact/signals";
import type { JSX, TargetedEvent } from "preact";
import { useId } from "preact/hooks";
import { shortName } from "../model/format";
import { layout } from "../state/trace";
import type { Definition, Setting } from "./answers";
import { define } from "./state";

const MAX_FILE_BYTES = 65536;
const COMMON_FIELDS = ["common_pid", "common_cpu"];

function fieldsOf(event: string): string[] {
  const type = layout.value?.types.find(({ name }) => name === event || shortName(name) === event);
  return type?.fields ?? [];
}

/** "EVENT:FIELD" as its two boxes. */
function split(side: string | null): [events: string, fields: string] {
  const [, events = side ?? "", fields = ""] = /^(.*):(.*)$/.exec(side ?? "") ?? [];
  return [events, fields];
}

function saveFile(text: string): void {
  const link = document.createElement("a");
  link.href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  link.download = "latency.ini";
  link.click();
}

interface BoxProps {
  label: string;
  hint: string;
  value: string;
  choices?: string[];
  onEdit: (value: string) => void;
}

function Box({ label, hint, value, choices, onEdit }: BoxProps): JSX.Element {
  const id = useId();
  return (
    <div class="text-box">
      <input
        type="text"
        aria-label={label}
        placeholder={hint}
        list={choices && id}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onInput={(event) => onEdit(event.currentTarget.value)}
      />
      {choices && (
        <datalist id={id}>
          {[...new Set(choices)].map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
    </div>
  );
}

export function Editor({ definition }: { definition: Definition }): JSX.Element {
  const draft = useSignal<Partial<Record<Setting, string>>>({});
  const error = useSignal<string | null>(null);
  const get = (setting: Setting): string =>
    draft.value[setting] ?? definition.settings[setting] ?? "";
  const edit = (setting: Setting) => (value: string) => {
    draft.value = { ...draft.value, [setting]: value };
  };
  const hasEvents = /[^:\s]/.test(get("from") + get("to"));

  const finish = (fault: string | null): void => {
    error.value = fault;
    if (fault === null) draft.value = {};
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    void define({
      ...(hasEvents ? { from: get("from"), to: get("to") } : { preset: get("preset") }),
      "from-filter": get("from-filter"),
      "to-filter": get("to-filter"),
      group: get("group"),
    }).then(finish);
  };
  const load = async ({ currentTarget: input }: TargetedEvent<HTMLInputElement>): Promise<void> => {
    const file = input.files?.[0];
    if (!file) return;
    if (file.size > MAX_FILE_BYTES) finish(`A definition has at most ${MAX_FILE_BYTES} bytes.`);
    else finish(await define({ definition: await file.text() }));
    input.value = "";
  };

  const side = (setting: "from" | "to", title: string): JSX.Element => {
    const [events, fields] = split(get(setting));
    return (
      <>
        <span class="muted">{title}</span>
        <Box
          label={`${title} event`}
          hint={get("preset") && !hasEvents ? "The preset's event" : "Event"}
          value={events}
          choices={layout.value?.types.map(({ name }) => name) ?? []}
          onEdit={(value) => edit(setting)(`${value}:${fields}`)}
        />
        <Box
          label={`${title} fields`}
          hint="Pair by fields"
          value={fields}
          choices={[...fieldsOf(events), ...COMMON_FIELDS]}
          onEdit={(value) => edit(setting)(`${events}:${value}`)}
        />
        <Box
          label={`${title} filter`}
          hint="Filter, as prio < 100"
          value={get(`${setting}-filter`)}
          onEdit={edit(`${setting}-filter`)}
        />
      </>
    );
  };
  const groupFields = [get("from"), get("to")].flatMap((text) => fieldsOf(split(text)[0]));
  const fault = error.value ?? definition.error;
  return (
    <form class="latency-editor" onSubmit={submit}>
      {side("from", "Start")}
      {side("to", "End")}
      <span class="muted">Group</span>
      <Box
        label="Group by"
        hint="task, cpu, none or a field"
        value={get("group")}
        choices={["task", "cpu", "none", "event", ...groupFields]}
        onEdit={edit("group")}
      />
      <div class="actions">
        <label class="button">
          Load file
          <input type="file" onChange={(event) => void load(event)} />
        </label>
        <button type="button" class="button" onClick={() => saveFile(definition.text)}>
          Save file
        </button>
        <button type="submit" class="button active">
          Measure
        </button>
      </div>
      {fault !== null && (
        <p class="error" role="alert">
          {fault}
        </p>
      )}
      {definition.error === null && (
        <details>
          <summary class="muted">Commands to measure this in the kernel</summary>
          <pre class="mono">{definition.triggers ?? definition.triggers_error}</pre>
        </details>
      )}
    </form>
  );
}
