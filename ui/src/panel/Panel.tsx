/** The lower part of the page: tabs, the details of what is selected, and the splitter above. */
import { useSignal, type Signal } from "@preact/signals";
import type { JSX, TargetedKeyboardEvent } from "preact";
import { clamp, spanOf } from "../model/range";
import { durationText, timeText } from "../state/trace";
import { selection, setSelection, tab, updateView } from "../state/view";
import { drag } from "../widgets/drag";
import { IconButton } from "../widgets/Icon";
import { Details } from "./Details";
import { TABS, type Tab } from "./tabs";

const MIN_PERCENT = 5;
const MAX_PERCENT = 70;

/** `percent` is the panel's share of the window's height. */
function Splitter({ percent }: { percent: Signal<number> }): JSX.Element {
  const resize = (to: number): void => {
    percent.value = clamp(to, MIN_PERCENT, MAX_PERCENT);
  };
  return (
    <div
      class="splitter"
      role="separator"
      tabIndex={0}
      aria-label="Resize the panel"
      aria-valuemin={MIN_PERCENT}
      aria-valuemax={MAX_PERCENT}
      aria-valuenow={Math.round(percent.value)}
      onPointerDown={(down) => {
        const from = percent.peek();
        drag(down, { move: (_, dy) => resize(from - (100 * dy) / innerHeight) });
      }}
      onKeyDown={({ key }) => {
        if (key === "ArrowUp") resize(percent.peek() + 3);
        if (key === "ArrowDown") resize(percent.peek() - 3);
      }}
    />
  );
}

function TabList({ current }: { current: Tab }): JSX.Element {
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLDivElement>): void => {
    if (event.altKey || (event.key !== "ArrowLeft" && event.key !== "ArrowRight")) return;
    const index = TABS.indexOf(current) + (event.key === "ArrowLeft" ? -1 : 1);
    const next =
      event.currentTarget.querySelectorAll("button")[(index + TABS.length) % TABS.length];
    next?.focus();
    next?.click();
  };
  return (
    <div class="tabs" role="tablist" aria-label="Views of the selected range" onKeyDown={onKeyDown}>
      {TABS.map(({ id, title }) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === current.id}
          tabIndex={id === current.id ? 0 : -1}
          onClick={() => updateView({ tab: id })}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

function Scope(): JSX.Element {
  const selected = selection.value;
  if (!selected)
    return <span class="scope muted clip">Whole trace. Drag on the axis to select a range.</span>;
  return (
    <span class="scope">
      <span class="chip">
        <output class="clip" aria-label="Selected range">
          {timeText(selected.start)} to {timeText(selected.end)} ({durationText(spanOf(selected))})
        </output>
        <IconButton icon="close" label="Clear the selection" onClick={() => setSelection(null)} />
      </span>
    </span>
  );
}

export function Panel(): JSX.Element {
  const percent = useSignal(31);
  const current = TABS.find(({ id }) => id === tab.value) ?? TABS[0];
  return (
    <section class="panel" style={{ height: `round(${percent.value}vh, 1px)` }}>
      <Splitter percent={percent} />
      <div class="panel-bar">
        <TabList current={current} />
        <Scope />
        <current.Tools />
      </div>
      <div class="panel-content">
        <div class="tab-body" role="tabpanel" aria-label={current.title}>
          <current.Body />
        </div>
        <Details />
      </div>
    </section>
  );
}
