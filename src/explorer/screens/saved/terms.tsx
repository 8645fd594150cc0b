import { SUBJECT_NAMES } from "../../format.ts";
import type { Search } from "../search/search.ts";
import { termsOf } from "./as-search.ts";

/** What a search asks for. */
export const Terms = ({ search, isExact = true }: { search: Search; isExact?: boolean }) => (
  <span class="tags terms">
    {[SUBJECT_NAMES[search.subject], ...termsOf(search)].map((text) => (
      <span key={text} class="tag">
        {text}
      </span>
    ))}
    {!isExact && <span class="faint">and conditions that cannot be shown here</span>}
  </span>
);
