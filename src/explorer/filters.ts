import { useState } from "preact/hooks";
import type { RecordFilter } from "../client/index.ts";
import { type Address, change } from "./address.ts";
import { edgeOfDay, label } from "./format.ts";
import type { CountSubsidiesQuery, Status } from "./generated/graphql.ts";
import { tags } from "./tags.ts";

const { button, details, fieldset, input, label: field, legend, span, summary } = tags;

const STATUSES: Status[] = ["OPEN", "ANNOUNCED", "CLOSED", "CANCELLED"];
/** The name in the address of each filter field that is counted. */
const FACETS = { statuses: "status", regions: "region", topics: "topic", sources: "source" } as const;
type Facet = keyof typeof FACETS;

const NO_FILTERS = Object.fromEntries([...Object.values(FACETS), "from", "until", "amount"].map((name) => [name, ""]));

export function filterOf(address: Address): RecordFilter {
  const some = <Value>(values: Value[]) => (values.length ? values : undefined);
  const amount = Number.parseFloat(address.get("amount") ?? "");
  return {
    statuses: some(STATUSES.filter((status) => address.getAll("status").includes(status))),
    regions: some(address.getAll("region")),
    topics: some(address.getAll("topic")),
    sources: some(address.getAll("source")),
    closesAfter: edgeOfDay(address.get("from"), "start"),
    closesBefore: edgeOfDay(address.get("until"), "end"),
    amountAtLeast: Number.isFinite(amount) ? amount : undefined,
  };
}

export const facetFilters = (filter: RecordFilter) =>
  Object.fromEntries(Object.keys(FACETS).map((facet) => [facet, { ...filter, [facet]: undefined }]));

function facetGroup(facet: Facet, address: Address, counts: { value: string; count: number }[] = []) {
  const name = FACETS[facet];
  const chosen = address.getAll(name);
  const values = [...new Set([...counts.map(({ value }) => value), ...chosen])];
  const choice = (value: string) => {
    const checked = chosen.includes(value);
    const toggle = () => change({ [name]: checked ? chosen.filter((other) => other !== value) : [...chosen, value] });
    return field(
      { key: value, class: "choice" },
      input({ type: "checkbox", checked, onChange: toggle }),
      span("", facet === "statuses" ? label(value) : value),
      span("count", counts.find((count) => count.value === value)?.count.toLocaleString()),
    );
  };
  return values.length > 0 && fieldset({ key: name }, legend("", label(name)), values.map(choice));
}

export function Filters({ address, counts }: { address: Address; counts?: CountSubsidiesQuery }) {
  const [open, setOpen] = useState(matchMedia("(min-width: 761px)").matches);
  const used = Object.keys(NO_FILTERS).flatMap((name) => address.getAll(name)).length;
  const bound = (name: string, text: string, type: "date" | "number") =>
    field(
      "bound",
      text,
      input({
        type,
        max: type === "date" ? "9999-12-31" : undefined,
        step: "any",
        value: address.get(name) ?? "",
        onInput: ({ currentTarget }) => change({ [name]: currentTarget.value }, { replace: true }),
      }),
    );
  return details(
    { class: "filters", open, onToggle: ({ currentTarget }) => setOpen(currentTarget.open) },
    summary("", used ? `Filters (${used})` : "Filters"),
    (Object.keys(FACETS) as Facet[]).map((facet) => facetGroup(facet, address, counts?.[facet].counts.values)),
    fieldset("", legend("", "Deadline"), bound("from", "From", "date"), bound("until", "Until", "date")),
    fieldset("", legend("", "Amount"), bound("amount", "At least", "number")),
    used > 0 && button({ onClick: () => change(NO_FILTERS) }, "Clear filters"),
  );
}
