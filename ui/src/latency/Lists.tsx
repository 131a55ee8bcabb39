/** The groups, and the worst cases of all or of the chosen bar and group. */
import type { JSX } from "preact";
import { countOf, cpuLabel, formatCount, oneLine, taskLabel } from "../model/format";
import { durationText, timeText } from "../state/trace";
import { storedMarkers } from "../state/view";
import { IconButton } from "../widgets/Icon";
import type { Group, Latency } from "./answers";
import { goTo, pick, picked } from "./state";

function groupLabel({ key, name, pid }: Group): string {
  return oneLine(pid ? taskLabel({ key, name, pid }) : name);
}

function More({ count, onMore }: { count: number; onMore: () => void }): JSX.Element | null {
  return count > 0 ? (
    <button type="button" class="more" onClick={onMore}>
      Show more of the other {formatCount(count)}
    </button>
  ) : null;
}

interface Props {
  answer: Latency;
  onMore: () => void;
}

export function Groups({ answer, onMore }: Props): JSX.Element {
  return (
    <section class="list groups" aria-label="Groups">
      <h2 class="row">
        <span class="clip">By {oneLine(answer.group_by)}</span>
        <span>Cases</span>
        <span>p50</span>
        <span>p99</span>
        <span>Max</span>
      </h2>
      {answer.groups.map((group) => {
        const pressed = picked.value.group?.key === group.key;
        return (
          <button
            key={group.key}
            type="button"
            class="row"
            aria-pressed={pressed}
            onClick={() => pick({ group: pressed ? undefined : group })}
          >
            <span class="clip" title={groupLabel(group)}>
              {groupLabel(group)}
            </span>
            <span>{formatCount(group.count)}</span>
            <span>{durationText(group.p50_ns)}</span>
            <span>{durationText(group.p99_ns)}</span>
            <span>{durationText(group.max_ns)}</span>
          </button>
        );
      })}
      <More count={answer.groups_total - answer.groups.length} onMore={onMore} />
    </section>
  );
}

export function Cases({ answer, onMore }: Props): JSX.Element {
  const { bucket, group } = picked.value;
  const { a, b } = storedMarkers.value;
  const parts = [
    bucket && `from ${durationText(bucket.low_ns)} to ${durationText(bucket.high_ns)}`,
    group && `of ${groupLabel(group)}`,
  ].filter(Boolean);
  return (
    <section class="list cases" aria-label="Cases">
      <h2>
        <span class="clip">
          {parts.length ? [countOf(answer.worst_total, "case"), ...parts].join(" ") : "Worst cases"}
        </span>
        {parts.length > 0 && (
          <IconButton
            icon="close"
            label="List all cases"
            onClick={() => pick({ bucket: undefined, group: undefined })}
          />
        )}
      </h2>
      {answer.worst.map((found, index) => (
        <button
          key={index}
          type="button"
          class="row"
          title={found.group === null ? undefined : oneLine(`${answer.group_by} ${found.group}`)}
          aria-current={a === found.start_ns && b === found.end_ns}
          onClick={() => goTo(found)}
        >
          <span class="strong">{durationText(found.latency_ns)}</span>
          <span class="clip">{oneLine(taskLabel(found.task))}</span>
          <span class="muted">{cpuLabel(found.cpu_key)}</span>
          <span class="muted">{timeText(found.start_ns)}</span>
        </button>
      ))}
      <More count={answer.worst_total - answer.worst.length} onMore={onMore} />
    </section>
  );
}
