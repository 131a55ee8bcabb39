/** Chooses which CPUs and tasks have a track. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { cpuTrack, isCpuTrack, keeping, taskTrack, without, withTrack } from "../model/tracks";
import { layout } from "../state/trace";
import { addTrack, editTracks, isShown } from "../state/tracks";
import { updateView } from "../state/view";
import { Checklist } from "../widgets/Checklist";
import { Icon } from "../widgets/Icon";
import { Popover } from "../widgets/Popover";
import { Segments } from "../widgets/Segments";
import { TextBox } from "../widgets/TextBox";
import { useOptions } from "../widgets/useOptions";

const KINDS = [
  ["task", "Tasks"],
  ["cpu", "CPUs"],
] as const;

function toggle(track: string): void {
  if (isShown(track)) editTracks((list) => without(list, track));
  else addTrack(track);
}

function showAllCpus(): void {
  const cpus = layout.peek()?.cpus.map((cpu) => cpuTrack(cpu.key)) ?? [];
  editTracks((list) => cpus.reduce(withTrack, list));
}

function Choices(): JSX.Element {
  const text = useSignal("");
  const kind = useSignal<"task" | "cpu">("task");
  const options = useOptions(kind.value, text.value);
  const trackOf = kind.value === "cpu" ? cpuTrack : taskTrack;
  const ofOtherKind = (track: string): boolean => isCpuTrack(track) !== (kind.value === "cpu");
  return (
    <>
      <div class="popover-bar">
        <TextBox icon="search" label="Find a track" text={text} />
        <Segments
          label="Kind of track"
          options={KINDS}
          value={kind.value}
          onChange={(value) => (kind.value = value)}
        />
      </div>
      <Checklist
        options={options}
        isChecked={(key) => isShown(trackOf(key))}
        onToggle={(key) => toggle(trackOf(key))}
      />
      <div class="popover-bar">
        <button
          type="button"
          class="button"
          onClick={() => editTracks((list) => keeping(list, ofOtherKind))}
        >
          {kind.value === "cpu" ? "Hide all CPUs" : "Hide all tasks"}
        </button>
        {kind.value === "cpu" && (
          <button type="button" class="button" onClick={showAllCpus}>
            Show all CPUs
          </button>
        )}
        <button type="button" class="button" onClick={() => updateView({ tracks: null })}>
          Reset tracks
        </button>
      </div>
    </>
  );
}

export function TrackPicker(): JSX.Element {
  const button = (
    <>
      <Icon name="plus" />
      Add track
    </>
  );
  return (
    <Popover label="Choose tracks" button={button}>
      <Choices />
    </Popover>
  );
}
