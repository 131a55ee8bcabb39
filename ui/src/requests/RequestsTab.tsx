/** Distributed requests: their list, the open one's waterfall, and its chosen span. */
import { signal } from "@preact/signals";
import type { ComponentType, JSX, RenderableProps } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { connection } from "../api/client";
import { Query, useQuery } from "../api/query";
import { oneLine } from "../model/format";
import { findSpan, spanKey } from "../model/waterfall";
import { useFocusWhen } from "../widgets/focus";
import { TextBox } from "../widgets/TextBox";
import type { Span, TracedRequest } from "./answers";
import { RequestList } from "./RequestList";
import "./requests.css";
import { SpanFacts } from "./SpanFacts";
import { SpanThread } from "./SpanThread";
import {
  chosenRequest,
  onlyFailed,
  openRequest,
  requestParams,
  requestSearchWanted,
  searchText,
} from "./state";
import { Waterfall } from "./Waterfall";

/** Outlives the tab, since the answer can be large. */
const opened = new Query<"request", { id: string }>("request", "kept");

/** The last request that could not be opened: a link or a session may be for other files. */
const refused = signal<{ id: string; why: string } | null>(null);

/** What stands beside the chosen span's facts. It calls `onLeave` before it goes to another tab. */
type SpanAside = ComponentType<{ span: Span; onLeave: () => void }>;

function OpenRequest(props: {
  request: TracedRequest;
  spanKey: string | null;
  Aside: SpanAside;
}): JSX.Element {
  const { request, spanKey: key, Aside } = props;
  const { id, spans, slowest_span: blamed } = request;
  const index = useMemo(() => (key ? findSpan(spans, key) : undefined), [spans, key]) ?? blamed;
  const span = spans[index];
  const choose = (to: number): void => openRequest(id, spanKey(spans, to));
  return (
    <>
      <p class="why" role="note" aria-label="Where the time went">
        {oneLine(request.text)}.
      </p>
      <Waterfall request={request} chosen={index} busy={opened.busy.value} onChoose={choose} />
      {span && (
        <div key={index} class={span.thread ? "span-pane linked" : "span-pane"}>
          <SpanFacts span={span} />
          <Aside span={span} onLeave={() => choose(index)} />
        </div>
      )}
    </>
  );
}

export function RequestsTab({
  Aside = SpanThread,
}: RenderableProps<{ Aside?: SpanAside }>): JSX.Element {
  const wanted = chosenRequest.value;
  const chosen = wanted?.id === refused.value?.id ? null : wanted;
  const slowest = useQuery("requests", chosen ? null : { ...requestParams.value, limit: 1 });
  const listed = slowest.result.value?.answer;
  const id = chosen?.id ?? listed?.rows[0]?.id;
  const connected = connection.value === "up";
  useLayoutEffect(() => {
    if (id ?? listed) opened.want(id ? { id } : null, connected);
  });
  const why = opened.refusal.value;
  useLayoutEffect(() => {
    if (id && why !== null && !opened.busy.peek()) refused.value = { id, why };
  }, [id, why, opened.busy.value]);

  const result = opened.result.value;
  const problem = [wanted?.id, id].includes(refused.value?.id) ? refused.value?.why : undefined;
  return (
    <div class="requests">
      <RequestList openId={chosen && result?.params.id === id ? result?.answer.id : id} />
      <div class="request" aria-busy={opened.busy.value || slowest.busy.value}>
        {problem && (
          <p class="notice">
            <span class="sentence">{oneLine(problem)}.</span>
          </p>
        )}
        {result && (
          <OpenRequest
            key={result.answer.id}
            request={result.answer}
            Aside={Aside}
            spanKey={chosen?.id === result.params.id ? chosen.span : null}
          />
        )}
        {!result && opened.busy.value && <div class="empty">Working…</div>}
      </div>
    </div>
  );
}

export function RequestTools(): JSX.Element {
  const input = useFocusWhen(requestSearchWanted);
  return (
    <div class="tools" role="search">
      <button
        type="button"
        class={onlyFailed.value ? "button active" : "button"}
        aria-pressed={onlyFailed.value}
        onClick={() => (onlyFailed.value = !onlyFailed.peek())}
      >
        Only failed
      </button>
      <TextBox
        icon="search"
        label="Search requests"
        placeholder="Search services, names and ids"
        text={searchText}
        inputRef={input}
      >
        <kbd>/</kbd>
      </TextBox>
    </div>
  );
}
