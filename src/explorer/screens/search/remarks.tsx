import { Banner, Empty } from "../../components/notes.tsx";
import { type AddressChanges, linkTo } from "../../navigation/address.ts";
import { NO_FILTERS, type Search } from "./search.ts";

/** What a reader must know to read the results rightly. `currencies` are those of the results that are shown. */
export function Remarks({ search, currencies }: { search: Search; currencies: string[] }) {
  const { address, filter, orderBy, isOnlyAhead, unread } = search;
  const link = (text: string, changes: AddressChanges) => <a href={linkTo(changes, address)}>{text}</a>;
  const comparesAmounts = orderBy === "AMOUNT_DESC" || (filter.amountAtLeast ?? filter.amountAtMost) != null;
  return (
    <>
      {unread.map(([name, value]) => (
        <Banner key={name + value} tone="warm">
          The address has “{name}={value}”, which cannot be read, so it is not applied.{" "}
          {link("Take it out", { [name]: address.getAll(name).filter((other) => other !== value) })}
        </Banner>
      ))}
      {isOnlyAhead && (
        <Banner>
          Only deadlines that are still ahead. {link("Include past ones and those with none", { past: "1" })}
        </Banner>
      )}
      {comparesAmounts && !filter.currency && (
        <Banner>
          Amounts are compared as they stand: currencies are not converted.
          {currencies.map((currency) => (
            <> {link(`Only ${currency}`, { currency })}</>
          ))}
        </Banner>
      )}
    </>
  );
}

export function NoResults({ search, suggestion }: { search: Search; suggestion?: string | null }) {
  const { address, subject, q, filter } = search;
  const isFiltered = Object.keys(filter).length > 0;
  if (!q && !isFiltered)
    return (
      <Empty title={`No ${subject === "notice" ? "notices" : "subsidies"} yet`}>
        Whoever runs this service can load some with <code>tidemark pull</code> or <code>tidemark import</code>.
      </Empty>
    );
  return (
    <Empty title="Nothing matches">
      {suggestion ? (
        <>
          Did you mean <a href={linkTo({ q: suggestion }, address)}>{suggestion}</a>?
        </>
      ) : isFiltered ? (
        <>
          Try fewer words, or <a href={linkTo({ ...NO_FILTERS, order: "" }, address)}>search without filters</a>.
        </>
      ) : (
        "Try fewer words, or the start of one, as in hydrog*."
      )}
    </Empty>
  );
}
