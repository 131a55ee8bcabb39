/** The selected event's fields, or the selected slice, and the wakeup behind either. */
import type { ComponentChildren, JSX } from "preact";
import type { Slice, Task, TraceEvent, Wakeup } from "../api/types";
import { fieldExpression } from "../model/filter";
import { cpuLabel, lostLabel, oneLine, taskLabel } from "../model/format";
import { rangeOf, spanOf } from "../model/range";
import { wakerLabel } from "../model/wakeup";
import { applyExpression, changeFilter } from "../state/filter";
import { focusedEvent, focusedSlice, focusedWakeup } from "../state/focus";
import { MARKER_NAMES, markRange, setMarker } from "../state/markers";
import { rememberTask } from "../state/taskNames";
import { durationText, timeText } from "../state/trace";
import { addTaskTrack } from "../state/tracks";
import { setSelection, updateView } from "../state/view";
import { IconButton } from "../widgets/Icon";

interface FactProps {
  name: string;
  value: string;
  /** Buttons that act on the value. */
  children?: ComponentChildren;
}

function Fact({ name, value, children }: FactProps): JSX.Element {
  return (
    <tr>
      <th scope="row">{oneLine(name)}</th>
      <td>{oneLine(value)}</td>
      <td class="actions">{children}</td>
    </tr>
  );
}

function AddTrack({ task }: { task: Task }): JSX.Element | null {
  const label = `Add a track for ${oneLine(taskLabel(task))}`;
  return task.key ? (
    <IconButton icon="plus" label={label} onClick={() => addTaskTrack(task)} />
  ) : null;
}

function TaskFact({ task }: { task: Task }): JSX.Element {
  const { key } = task;
  return (
    <Fact name="Task" value={taskLabel(task)}>
      <AddTrack task={task} />
      {key && (
        <IconButton
          icon="filter"
          label="Filter on this task"
          onClick={() => {
            rememberTask(task);
            changeFilter({ task: { mode: "only", keys: [key] } });
          }}
        />
      )}
    </Fact>
  );
}

function WakeupFacts({ wakeup }: { wakeup: Wakeup }): JSX.Element {
  const { wakee, waker, time_ns, run_ns, run_cpu_key } = wakeup;
  const delay = run_ns && durationText(Number(BigInt(run_ns) - BigInt(time_ns)), true);
  return (
    <tbody aria-label="Wakeup">
      <Fact name="Woken" value={`${taskLabel(wakee)} at ${timeText(time_ns)}`}>
        <AddTrack task={wakee} />
      </Fact>
      <Fact name="By" value={wakerLabel(wakeup)}>
        {!wakeup.in_interrupt && <AddTrack task={waker} />}
      </Fact>
      <Fact
        name="Ran"
        value={
          delay && run_cpu_key ? `${delay} later on ${cpuLabel(run_cpu_key)}` : "not in this trace"
        }
      />
    </tbody>
  );
}

function EventFacts({ event }: { event: TraceEvent }): JSX.Element {
  return (
    <tbody>
      <Fact name="Time" value={timeText(event.time_ns)} />
      <TaskFact task={{ key: event.task_key, pid: event.pid, name: event.task }} />
      <Fact name="CPU" value={event.cpu_key} />
      {event.buffer && <Fact name="Buffer" value={event.buffer} />}
      {event.lost_before !== undefined && (
        <Fact name="Before it" value={lostLabel(event.lost_before)} />
      )}
    </tbody>
  );
}

function Fields({ event }: { event: TraceEvent }): JSX.Element {
  return (
    <tbody aria-label="Fields">
      {Object.entries(event.fields).map(([name, value]) => (
        <Fact key={name} name={name} value={value}>
          <IconButton
            icon="filter"
            label={`Filter on this ${oneLine(name)}`}
            onClick={() => void applyExpression(fieldExpression(event.name, name, value))}
          />
        </Fact>
      ))}
    </tbody>
  );
}

function SliceFacts({ slice }: { slice: Slice }): JSX.Element {
  return (
    <tbody>
      {slice.task && <TaskFact task={slice.task} />}
      {slice.cpu_key && <Fact name="CPU" value={slice.cpu_key} />}
      <Fact name="Start" value={timeText(slice.start_ns)} />
      <Fact name="End" value={timeText(slice.end_ns)} />
      <Fact name="Duration" value={durationText(spanOf(rangeOf(slice)), true)} />
    </tbody>
  );
}

function Action({ label, run }: { label: string; run: () => void }): JSX.Element {
  return (
    <button type="button" class="button" onClick={run}>
      {label}
    </button>
  );
}

export function Details(): JSX.Element | null {
  const event = focusedEvent.value;
  const slice = event ? null : focusedSlice.value;
  const wakeup = focusedWakeup.value;
  const title = event?.name ?? (slice && `Slice: ${slice.state}`);
  if (!title) return null;
  return (
    <aside class="details" aria-label="Details">
      <header>
        <h2 class="clip">{oneLine(title)}</h2>
        {event &&
          MARKER_NAMES.map((name) => (
            <Action
              key={name}
              label={`Set ${name.toUpperCase()}`}
              run={() => setMarker(name, BigInt(event.time_ns))}
            />
          ))}
        {slice && <Action label="Mark" run={() => markRange(rangeOf(slice))} />}
        {slice && <Action label="Select range" run={() => setSelection(rangeOf(slice))} />}
        <IconButton
          icon="close"
          label="Close details"
          onClick={() => updateView({ focus: null })}
        />
      </header>
      <div class="details-body">
        <table>
          {event && <EventFacts event={event} />}
          {slice && <SliceFacts slice={slice} />}
          {wakeup && <WakeupFacts wakeup={wakeup} />}
          {event && <Fields event={event} />}
        </table>
        {event?.text && <pre>{event.text.split("\n").map(oneLine).join("\n")}</pre>}
      </div>
    </aside>
  );
}
