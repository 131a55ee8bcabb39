/** What several of the profile tabs are made of. */
import { useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { report } from "../api/client";
import { formatAmount, formatShare } from "../model/amount";
import { oneLine } from "../model/format";
import {
  changeProfile,
  chooseFunction,
  focusOn,
  functionSearchWanted,
  hideFunction,
  profileView,
  showCalls,
} from "../state/profile";
import { useFocusWhen } from "../widgets/focus";
import { IconButton } from "../widgets/Icon";
import { TextBox } from "../widgets/TextBox";
import type { Cost, Totals } from "./answers";

export const NO_SAMPLES = "No sample is in this range and passes the filter, labels and patterns.";

export function absenceOf(name: string): string {
  return name ? `${oneLine(name)} is in none of these samples.` : NO_SAMPLES;
}

export function isChange(totals: Totals): boolean {
  return totals.base_total !== undefined;
}

export function amountOf(value: number, totals: Totals): string {
  return oneLine(formatAmount(value, totals.unit, isChange(totals)));
}

/** What shares are of. A change is a share of the base, as in pprof. */
export function scaleOf(totals: Totals): number {
  return isChange(totals) ? Math.abs(totals.base_total || totals.new_total || 0) : totals.whole;
}

export function shareOf(value: number, totals: Totals): string {
  return formatShare(value, scaleOf(totals), isChange(totals));
}

export type Cell = readonly [name: string, value: string | null | undefined];

export function costCells(cost: Cost | undefined, totals: Totals | undefined): Cell[] {
  const text = (value: number | undefined): string | undefined =>
    value === undefined || !totals
      ? undefined
      : `${amountOf(value, totals)} (${shareOf(value, totals)}${isChange(totals) ? " of total" : ""})`;
  return [
    ["Cumulative", text(cost?.cum)],
    ["Flat", text(cost?.flat)],
  ];
}

/** The class that colours a cost: by its sign, in a comparison. */
export function toneOf(value: number, totals: Totals): string {
  return !isChange(totals) ? "cost" : value < 0 ? "shrank" : "grew";
}

export function Total({ totals }: { totals: Totals | undefined }): JSX.Element | null {
  if (!totals) return null;
  const { total, whole, unit, base_total: base, new_total: now = 0 } = totals;
  const plain = (value: number): string => oneLine(formatAmount(value, unit));
  const text =
    base === undefined
      ? `${plain(total)}${total === whole ? "" : ` of ${plain(whole)}`} in all`
      : `${plain(base)} → ${plain(now)} (${amountOf(total, totals)})`;
  return (
    <output class="total" aria-label="Total">
      {text}
    </output>
  );
}

export function ChangeLegend(): JSX.Element {
  return (
    <span class="ramp" role="img" aria-label="Blue shrank, and red grew">
      Shrank <i class="change" /> Grew
    </span>
  );
}

/** Why a query failed, or else what its answer warns of. */
export function Remarks(props: {
  refusal: string | null;
  warnings?: readonly string[] | undefined;
}): JSX.Element {
  return props.refusal === null ? (
    <>
      {props.warnings?.map((warning) => (
        <p key={warning} class="notice">
          <span class="sentence">{oneLine(warning)}</span>
        </p>
      ))}
    </>
  ) : (
    <p class="notice error" role="alert">
      <span class="sentence">{oneLine(props.refusal)}</span>
    </p>
  );
}

export function NoStacks(): JSX.Element {
  return (
    <div class="splash no-stacks">
      <h2>This trace holds no stacks</h2>
      <p class="muted">
        To sample them, record with <code>perf record -g COMMAND</code>
      </p>
      <p class="muted">
        For the kernel’s stack at each event, record with{" "}
        <code>trace-cmd record -e sched_switch -T COMMAND</code>
      </p>
    </div>
  );
}

/** A box that edits one text of the view as it is typed. */
export function FunctionSearch(props: { of: "search" | "find"; label: string }): JSX.Element {
  const applied = profileView.value[props.of];
  const text = useSignal(applied);
  const input = useFocusWhen(functionSearchWanted);
  useLayoutEffect(() => {
    text.value = applied;
  }, [applied, text]);
  const set = (to: string): void => changeProfile({ [props.of]: to });
  return (
    <div class="tools" role="search">
      <TextBox
        icon="search"
        label={props.label}
        text={text}
        inputRef={input}
        onEdit={() => set(text.peek())}
      >
        {applied ? (
          <IconButton icon="close" label="Clear the search" onClick={() => set("")} />
        ) : (
          <kbd>/</kbd>
        )}
      </TextBox>
    </div>
  );
}

const ACTIONS: readonly (readonly [string, (name: string) => void])[] = [
  ["Callers and callees", showCalls],
  ["Source", (name) => chooseFunction(name, "source")],
  ["Focus", focusOn],
  ["Hide", hideFunction],
  ["Copy name", (name) => void navigator.clipboard.writeText(name).catch(report)],
];

export function Cells({ cells }: { cells: readonly Cell[] }): JSX.Element {
  return (
    <>
      {cells.map(([name, value]) => (
        <div key={name} class="cell">
          <span class="caption">{name}</span>
          <output class="clip" aria-label={name} aria-live="off">
            {value && oneLine(value)}
          </output>
        </div>
      ))}
    </>
  );
}

/** A fixed readout, and what can be done with the `chosen` function. */
export function FunctionBar(props: {
  cells: readonly Cell[];
  chosen: string | undefined;
}): JSX.Element {
  const { chosen } = props;
  return (
    <div class="function-bar" role="group" aria-label="Function">
      <Cells cells={props.cells} />
      <div class="actions">
        {ACTIONS.map(([label, run]) => (
          <button
            key={label}
            type="button"
            class="button"
            disabled={!chosen}
            onClick={() => chosen && run(chosen)}
          >
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}

/** The thin row above a picture. */
export function Strip({ children }: { children: ComponentChildren }): JSX.Element {
  return <div class="strip">{children}</div>;
}
