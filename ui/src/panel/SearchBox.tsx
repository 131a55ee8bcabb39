/** The controls that search the event list. */
import type { JSX } from "preact";
import {
  cancelSearch,
  resetSearch,
  search,
  searchIsRegex,
  searchNote,
  searchProgress,
  searchText,
  searchWanted,
} from "../state/search";
import { useFocusWhen } from "../widgets/focus";
import { IconButton } from "../widgets/Icon";
import { TextBox } from "../widgets/TextBox";

function Outcome(): JSX.Element {
  const note = searchNote.value;
  if (searchProgress.value === null) {
    return (
      <output class={note?.failed ? "note error" : "note muted"} aria-label="Search result">
        {note?.text}
      </output>
    );
  }
  return (
    <>
      <progress aria-label="Search progress" value={searchProgress.value} />
      <button type="button" class="button" onClick={cancelSearch}>
        Cancel
      </button>
    </>
  );
}

export function SearchBox(): JSX.Element {
  const input = useFocusWhen(searchWanted);
  return (
    <div class="tools" role="search">
      <Outcome />
      <TextBox
        icon="search"
        label="Search events"
        text={searchText}
        inputRef={input}
        onEdit={resetSearch}
        onEnter={(event) => void search(event.shiftKey)}
      >
        <button
          type="button"
          class="icon-button mono"
          aria-label="Regular expression"
          title="Regular expression"
          aria-pressed={searchIsRegex.value}
          onClick={() => {
            resetSearch();
            searchIsRegex.value = !searchIsRegex.value;
          }}
        >
          .*
        </button>
      </TextBox>
      <IconButton icon="up" label="Previous match" onClick={() => void search(true)} />
      <IconButton icon="down" label="Next match" onClick={() => void search(false)} />
    </div>
  );
}
