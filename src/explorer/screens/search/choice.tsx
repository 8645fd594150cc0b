import { LabelText } from "../../components/tags.tsx";
import { numberText } from "../../format.ts";
import { change } from "../../navigation/address.ts";
import type { Count } from "./counts.ts";
import type { Facet } from "./facets.ts";
import { chosenIn, type Search, toggled } from "./search.ts";

export const Choice = ({ search, facet, value, count }: { search: Search; facet: Facet } & Count) => (
  <label class="choice">
    <input
      type="checkbox"
      checked={chosenIn(search, facet).includes(value)}
      onChange={() => change(toggled(search, facet, value))}
    />
    <LabelText {...facet.labelOf(value)} />
    <span class="count">{count !== undefined && numberText(count)}</span>
  </label>
);
