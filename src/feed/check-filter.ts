import { invalid, TidemarkError } from "../errors.ts";
import { checkTransactionId } from "../history/authorship.ts";
import { subjectOfRow } from "../history/row-access.ts";
import { eventTypes } from "../records/categories.ts";
import { isCatalogueSubject } from "../records/document.ts";
import type { ChangeFilter } from "./selection.ts";
import { checkSubject, type Visibility, visibleSubjects } from "./state/read-state.ts";

const subjectOfType = (type: string) => type.slice(0, type.lastIndexOf("."));

/** A field that no event of a named subject can pass would silently drop that subject. */
function checkApplies(visibility: Visibility, { subjects, types, subjectIds, sources, regions, topics }: ChangeFilter) {
  const untyped = types?.length ? subjects?.find((subject) => !types.map(subjectOfType).includes(subject)) : undefined;
  if (untyped)
    throw invalid(`types has no type of ${untyped}. Add one, such as ${untyped}.updated, or leave that subject out.`);
  const areTables = subjects?.length && !subjects.some(isCatalogueSubject);
  if (areTables && subjectIds?.length && !subjectIds.some((id) => subjects.includes(subjectOfRow(id)))) {
    throw invalid(`subjectIds has no row of ${subjects.join(" or ")}. Give whole ids, such as ${subjects[0]}:42.`);
  }
  const label = regions?.length ? "regions" : topics?.length ? "topics" : undefined;
  if (!label && !sources?.length) return;
  const known = visibleSubjects(visibility);
  const named = [subjects ?? [], types?.map(subjectOfType) ?? [], subjectIds?.map(subjectOfRow) ?? []].flat();
  // A table's events have the table as their source.
  const table = named.find(
    (name) => known.includes(name) && !isCatalogueSubject(name) && (label || !sources?.includes(name)),
  );
  if (table)
    throw invalid(`${label ?? "sources"} applies to subsidies and notices. Filter ${table} with where instead.`);
}

/** A source may be named before its first import; a subject or type that cannot exist is a mistake. */
export function checkFilter(visibility: Visibility, filter: ChangeFilter): void {
  if (filter.transactions?.length && !visibility.isAdmin) {
    throw new TidemarkError("FORBIDDEN", "ChangeFilter.transactions needs an admin key.", { feature: "admin" });
  }
  filter.transactions?.forEach(checkTransactionId);
  for (const subject of filter.subjects ?? []) checkSubject(visibility, subject);
  const known = filter.types?.length ? visibleSubjects(visibility).flatMap(eventTypes) : [];
  const unknown = filter.types?.find((type) => !known.includes(type));
  if (unknown !== undefined) throw invalid(`Unknown event type ${JSON.stringify(unknown)}. Use: ${known.join(", ")}.`);
  checkApplies(visibility, filter);
  if (filter.where != null && new Set(filter.subjects).size !== 1) {
    throw invalid('where is a filter on one tracked table. Name it, and no other, as in subjects: ["public.votes"].');
  }
}
