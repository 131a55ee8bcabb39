/** The kernel's own histograms, from `hist` files. */
import { useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useQuery } from "../api/query";
import { countOf, formatCount, oneLine } from "../model/format";
import type { KernelHistogram } from "./answers";
import "./latency.css";

const PAGE = 200;

function Table({ histogram }: { histogram: KernelHistogram }): JSX.Element {
  const { trigger, keys, values, rows, hits, dropped } = histogram;
  const limit = useSignal(PAGE);
  const most = rows.reduce((found, row) => Math.max(found, row.values[0] ?? 0), 1);
  return (
    <table>
      <caption>
        <code>{oneLine(trigger)}</code>
        <span class={dropped ? "error" : "muted"}>
          {countOf(hits, "hit")}, {formatCount(dropped)} dropped
        </span>
      </caption>
      <thead>
        <tr>
          {[...keys, ...values].map((name, index) => (
            <th key={index}>{oneLine(name)}</th>
          ))}
          <td />
        </tr>
      </thead>
      <tbody>
        {rows.slice(0, limit.value).map((row, index) => (
          <tr key={index}>
            {[...row.keys.map(({ text }) => oneLine(text)), ...row.values.map(formatCount)].map(
              (cell, column) => (
                <td key={column}>{cell}</td>
              ),
            )}
            <td class="bar">
              <i style={{ width: `${(100 * (row.values[0] ?? 0)) / most}%` }} />
            </td>
          </tr>
        ))}
        {rows.length > limit.value && (
          <tr>
            <td colSpan={keys.length + values.length}>
              <button type="button" class="more" onClick={() => (limit.value *= 2)}>
                Show more of the other {formatCount(rows.length - limit.value)}
              </button>
            </td>
          </tr>
        )}
      </tbody>
    </table>
  );
}

export function KernelHistograms({ histograms }: { histograms: KernelHistogram[] }): JSX.Element {
  return (
    <section class="kernel-histograms" aria-label="Kernel histograms">
      {histograms.map((histogram, index) => (
        <Table key={index} histogram={histogram} />
      ))}
    </section>
  );
}

/** For files with no events, and so no tabs: their histograms if they have any. */
export function HistogramsOr({ children }: { children: ComponentChildren }): JSX.Element | null {
  const histograms = useQuery("latency", {}).result.value?.answer.histograms;
  if (!histograms) return null;
  return histograms.length ? <KernelHistograms histograms={histograms} /> : <>{children}</>;
}
