/** The time between two events: figures, charts, groups and cases that lead to their place. */
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { problem } from "../api/client";
import { useQuery } from "../api/query";
import { countOf, formatCount, oneLine, shortName } from "../model/format";
import { durationText } from "../state/trace";
import { listParams } from "../state/view";
import { Icon } from "../widgets/Icon";
import { Popover } from "../widgets/Popover";
import { Segments } from "../widgets/Segments";
import type { Latency } from "./answers";
import { Histogram, OverTime } from "./Charts";
import { Editor } from "./Editor";
import { KernelHistograms } from "./KernelHistograms";
import { Cases, Groups } from "./Lists";
import {
  define,
  definitions,
  definitionText,
  isCustom,
  picked,
  scale,
  showDefinition,
} from "./state";
import "./latency.css";

const PAGE = 50;
const PERIODS = 80;
const NAMED_EVENTS = 2;
const SCALES = [
  ["log", "Log"],
  ["linear", "Linear"],
] as const;
const FIGURES = [
  ["min_ns", "min"],
  ["mean_ns", "mean"],
  ["p50_ns", "p50"],
  ["p90_ns", "p90"],
  ["p99_ns", "p99"],
  ["p999_ns", "p99.9"],
  ["max_ns", "max"],
] as const;

function eventsText(names: string[]): string {
  const more = names.length - NAMED_EVENTS;
  const named = names.slice(0, NAMED_EVENTS).map(shortName).join(", ") || "no event";
  return oneLine(more > 0 ? `${named} and ${more} more` : named);
}

function Tally({ answer }: { answer: Latency }): JSX.Element {
  const text = [
    `From ${eventsText(answer.from_events)} to ${eventsText(answer.to_events)}`,
    `Apart: ${countOf(answer.unpaired_starts, "start")} with no end, ` +
      `${countOf(answer.unpaired_ends, "end")} with no start, ` +
      `${countOf(answer.spanning_lost, "pair")} across lost events`,
    ...answer.warnings.map(oneLine),
  ].join(". ");
  return (
    <p class="tally clip" title={text}>
      {text}.
    </p>
  );
}

export function LatencyTab(): JSX.Element {
  const [limit, groups] = [useSignal(PAGE), useSignal(PAGE)];
  const { bucket, group } = picked.value;
  const definition = definitionText.value;
  const checked = useQuery("latency-definition", { definition });
  const fault = checked.result.value?.answer.error ?? null;
  const params = {
    ...listParams.value,
    definition,
    linear: scale.value === "linear",
    limit: limit.value,
    groups: groups.value,
    periods: PERIODS,
    "at-least": bucket && BigInt(bucket.low_ns),
    below: bucket && BigInt(bucket.high_ns),
    "in-group": group?.key,
  };
  const query = useQuery("latency", checked.result.value && fault === null ? params : null);
  const answer = query.result.value?.answer;

  if (fault !== null) return <p class="notice error">{oneLine(fault)}</p>;
  if (!answer) return <div class="latency" aria-busy="true" />;
  return (
    <div class="latency" aria-busy={query.busy.value}>
      {answer.count > 0 && (
        <p class="figures">
          <output class="strong" aria-label="Case count">
            {formatCount(answer.count)} {answer.count === 1 ? "case" : "cases"}
          </output>
          {FIGURES.map(([key, title]) => (
            <span key={key}>
              <span class="muted">{title}</span>{" "}
              <output aria-label={title}>{durationText(answer[key])}</output>
            </span>
          ))}
        </p>
      )}
      <div class="panes">
        {answer.count > 0 && <Histogram answer={answer} />}
        {answer.count > 0 && <OverTime answer={answer} />}
        {answer.groups.length > 0 && <Groups answer={answer} onMore={() => (groups.value *= 2)} />}
        {answer.count > 0 && <Cases answer={answer} onMore={() => (limit.value *= 2)} />}
        {answer.histograms.length > 0 && <KernelHistograms histograms={answer.histograms} />}
        {answer.count === 0 && answer.histograms.length === 0 && (
          <p class="empty">
            {answer.record === null ? (
              "No pair of these events in this range and filter."
            ) : (
              <span>
                This trace lacks the events for this. Record with{" "}
                <code>trace-cmd record {answer.record}</code>
              </span>
            )}
          </p>
        )}
      </div>
      {answer.record === null && <Tally answer={answer} />}
    </div>
  );
}

/** A definition's settings on one line. */
function titleOf(text: string): string {
  const settings = text.split("\n").filter((line) => /^(preset|from|to|group)/.test(line));
  return oneLine(settings.join("  "));
}

export function LatencyTools(): JSX.Element | null {
  const text = definitionText.value;
  const definition = useQuery("latency-definition", { definition: text }).result.value?.answer;
  if (!definition) return null;

  const custom = definitions.value.filter(isCustom);
  const choose = (value: string): void => {
    if (custom.includes(value)) showDefinition(value);
    else void define({ preset: value }).then((fault) => (problem.value = fault));
  };
  return (
    <div class="tools latency-tools">
      <select
        class="button"
        aria-label="What to measure"
        value={text !== undefined && isCustom(text) ? text : (definition.settings.preset ?? "")}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {definition.presets.map(({ name, title }) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
        {custom.map((each) => (
          <option key={each} value={each}>
            {titleOf(each)}
          </option>
        ))}
      </select>
      <Popover
        label="Definition"
        button={
          <>
            Define <Icon name="up" />
          </>
        }
      >
        <Editor definition={definition} />
      </Popover>
      <Segments
        label="Scale"
        options={SCALES}
        value={scale.value}
        onChange={(value) => (scale.value = value)}
      />
    </div>
  );
}
