import { useEffect, useState } from "preact/hooks";
import { usePages } from "../../api/use-pages.ts";
import { Dialog } from "../../components/dialog.tsx";
import { Empty } from "../../components/notes.tsx";
import { PagedList } from "../../components/paged-list.tsx";
import { useTyping } from "../../components/typed-field.tsx";
import { folded } from "../../format.ts";
import { CountFacetsDocument } from "../../generated/graphql.ts";
import { Choice } from "./choice.tsx";
import { type Count, countsIn, countVariables } from "./counts.ts";
import type { Facet } from "./facets.ts";
import type { Search } from "./search.ts";

/** The values whose name or code holds some text, and the wider ones around any value that do. */
function named(counts: Count[], { labelOf, around }: Facet, part: string): Count[] {
  const counted = new Set(counts.map(({ value }) => value));
  const wider = new Set(counts.flatMap(({ value }) => around?.(value) ?? []).filter((value) => !counted.has(value)));
  return [...counts, ...[...wider].map((value) => ({ value }))].filter(({ value }) =>
    folded(`${labelOf(value).text} ${value}`).includes(folded(part)),
  );
}

/** Every value of a facet, a page at a time, with a box to find one. */
export function FacetDialog({ search, facet, onClose }: { search: Search; facet: Facet; onClose(): void }) {
  const [part, setPart] = useState("");
  const { input } = useTyping(part, setPart);
  const { hasOwnNames, has } = facet;
  const first = hasOwnNames ? 1000 : 50;
  const variables = { ...countVariables(search, facet), [facet.counts]: true, first };
  const list = usePages(
    CountFacetsDocument,
    { ...variables, part: (!hasOwnNames && part.trim()) || undefined },
    (result) => {
      const nodes: Count[] = countsIn(result)?.[facet.counts] ?? [];
      return { nodes, pageInfo: { hasNextPage: nodes.length === first, endCursor: nodes.at(-1)?.cursor ?? null } };
    },
  );
  const isFoundHere = hasOwnNames && part.trim() !== "";
  useEffect(() => {
    if (isFoundHere && list.hasMore) list.showMore();
  }, [isFoundHere, list.items?.length]);

  const own = list.items?.filter(({ value }) => has?.(value) ?? true);
  const items = own && isFoundHere ? named(own, facet, part) : own;
  return (
    <Dialog title={facet.title} onClose={onClose}>
      <input {...input} type="search" aria-label={`Find in ${facet.title}`} placeholder="Find…" />
      <div class="values">
        <PagedList
          list={{ ...list, items }}
          class="plain"
          empty={<Empty title="None found">No result of this search has such a value.</Empty>}
        >
          {(count) => (
            <li key={count.value}>
              <Choice search={search} facet={facet} {...count} />
            </li>
          )}
        </PagedList>
      </div>
      <div class="actions">
        <button type="button" class="primary" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
