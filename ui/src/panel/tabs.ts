/** The tabs under the timeline. Each follows `listParams`: the selected range and the filter. */
import type { ComponentType } from "preact";
import { FindingsTab, FindingsTools } from "../findings/FindingsTab";
import { LatencyTab, LatencyTools } from "../latency/LatencyTab";
import { EventsTab } from "./EventsTab";
import { SearchBox } from "./SearchBox";
import { TaskSearch, TasksTab } from "./TasksTab";

export interface Tab {
  /** As it appears in the URL. */
  id: string;
  title: string;
  /** Controls that share the row of tabs. */
  Tools: ComponentType;
  Body: ComponentType;
}

export const TABS: readonly [Tab, ...Tab[]] = [
  { id: "findings", title: "Findings", Tools: FindingsTools, Body: FindingsTab },
  { id: "latency", title: "Latency", Tools: LatencyTools, Body: LatencyTab },
  { id: "events", title: "Events", Tools: SearchBox, Body: EventsTab },
  { id: "tasks", title: "Tasks", Tools: TaskSearch, Body: TasksTab },
];
