import { isJsonObject, type JsonObject } from "../../records/document.ts";
import { readInstant } from "../../records/time.ts";
import { getOrAdd } from "../../runtime/memo.ts";
import type { Entry } from "../listing.ts";
import { type Amendable, Amendments, byKey, isLater } from "./amendments.ts";
import { ReleaseDates, type StoredRelease } from "./release-dates.ts";
import type { Link, Row } from "./source.ts";

/** What arranging needs of a stored notice. Ids are the source's own keys, and `amends` may hold aliases too. */
export interface StoredNotice extends Amendable, StoredRelease {
  alias: string | null;
  relatedIds: string[];
  references: string[];
}

const documentOf = (row: Row): JsonObject => (isJsonObject(row.document) ? row.document : {});
const publishedAt = (row: Row) => readInstant(String(documentOf(row).published_at));
const rankOf = (row: Row) => row.rank ?? Date.parse(publishedAt(row) ?? "1970-01-01");
const nameOf = (link: Link) => link.id ?? link.alias ?? [];

export const idOf = (row: Row) => String(documentOf(row).id ?? row.place);

/** The keys and aliases of the notices that a row corrects or cancels. */
const amendedBy = (row: Row) => (row.links ?? []).filter(({ changes }) => changes).flatMap(nameOf);

function inOrder(received: Row[]): Row[] {
  const ranked = received.map((row) => ({ row, rank: rankOf(row), key: row.key ?? idOf(row) }));
  ranked.sort((a, b) => a.rank - b.rank || byKey(a.key, b.key));
  const identify = (row: Row) => (row.partial && row.key) || idOf(row);
  return [...new Map(ranked.map(({ row }) => [identify(row), row])).values()];
}

/** Gives each partial row of a notice the references of those before it. */
function accumulator(stored: Map<string, StoredNotice>) {
  const known = new Map([...stored].map(([id, { references }]) => [id, references]));
  return (row: Row): JsonObject => {
    const id = idOf(row);
    const document = { ...documentOf(row) };
    const given = document.references;
    const references = [...(known.get(id) ?? []), ...(Array.isArray(given) ? (given as string[]) : [])];
    if (given && "published_at" in document) document.references = references;
    known.set(id, references);
    const amends = amendedBy(row);
    if (!row.alias && !amends.length) return document;
    return { ...document, provenance: { fields: { alias: row.alias, amends: amends.length ? amends : undefined } } };
  };
}

/** A row that is older than the stored notice, and names no release, only fills gaps. */
function fillingGaps({ place, defaults }: Row, { id, ...fields }: JsonObject, { paths }: StoredNotice): Entry {
  const titles = paths.some((path) => path.startsWith("titles.")) ? undefined : fields.titles;
  const document = { id, titles, references: fields.references };
  return { document, defaults: { ...defaults, ...fields }, partial: true, place };
}

/** A later notice has spoken of this one, and the source still serves it as first published. */
function overruled({ place, defaults }: Row, { status, application_window, ...document }: JsonObject): Entry {
  return { document, defaults: { ...defaults, status, application_window }, partial: true, place };
}

/** Puts rows in the order in which they apply, drops repeats, and links notices in both directions. */
export function arrange(received: Row[], storedNotices: StoredNotice[]): Entry[] {
  const rows = inOrder(received);
  const valid = rows.filter(({ problem }) => !problem);
  const listed = new Set(valid.map(idOf));
  const newest = new Map(rows.map((row) => [idOf(row), publishedAt(row)]));
  const stored = new Map(storedNotices.map((notice) => [notice.id, notice]));
  const aliases = new Map<string | null | undefined, string>([
    ...storedNotices.map(({ alias, id }) => [alias, id] as const),
    ...valid.map((row) => [row.alias, idOf(row)] as const),
  ]);
  const resolve = (name: string) => aliases.get(name) ?? name;
  const related = new Map([...listed].map((id) => [id, new Set<string>()]));
  const notices = new Map<string, Amendable>();
  for (const notice of storedNotices) {
    related.set(notice.id, new Set(notice.relatedIds));
    notices.set(notice.id, { ...notice, amends: notice.amends.map(resolve) });
  }
  for (const row of valid.filter(({ links }) => links)) {
    const [id, hasWindow] = [idOf(row), Boolean(documentOf(row).application_window)];
    notices.set(id, { id, publishedAt: publishedAt(row) ?? null, amends: amendedBy(row).map(resolve), hasWindow });
  }
  const amendments = new Amendments(notices);
  /** The later corrections and cancellations of a notice's call that this listing does not apply again. */
  const storedAfter = (notice: Amendable) => amendments.after(notice).filter(({ id }) => !listed.has(id));

  const linking: Entry[] = [];
  const change = (id: string, place: string, changes: JsonObject) =>
    linking.push({ document: { ...changes, id }, partial: true, place });

  function relate(id: string, other: string, place: string): void {
    const ids = related.get(id);
    if (ids && !ids.has(other) && id !== other) change(id, place, { related_ids: [...ids.add(other)] });
  }

  /** Lays a link's changes over the notice that it names, and over the earlier notices of the same call. */
  function amend(notice: Amendable, named: string, { application_window, ...changes }: JsonObject, place: string) {
    const isCurrent = application_window && !storedAfter(notice).some(({ hasWindow }) => hasWindow);
    const givesDate =
      isJsonObject(application_window) && (application_window.closes_at || application_window.deadlines);
    const earlier = amendments.sameCall(named).filter(({ id }) => id !== notice.id);
    if (!notices.has(named) && listed.has(named)) change(named, place, { ...changes, application_window });
    for (const other of earlier.filter((other) => other.id === named || isLater(notice, other))) {
      const takesWindow = isCurrent && (other.hasWindow || (givesDate && !other.amends.length));
      if (takesWindow) change(other.id, place, { ...changes, application_window });
      else if (Object.keys(changes).length) change(other.id, place, changes);
    }
  }

  const accumulate = accumulator(stored);
  const datesById = new Map<string, ReleaseDates>();
  const entries = rows.map((row): Entry => {
    const { place, problem, partial, defaults, keepsDeadline } = row;
    const id = idOf(row);
    const [before, notice] = [stored.get(id), notices.get(id)];
    const ownLinks: string[] = [];
    for (const link of row.links ?? []) {
      const earlier = link.id ?? (link.alias && aliases.get(link.alias));
      if (notice && link.changes)
        for (const name of [nameOf(link)].flat()) amend(notice, resolve(name), link.changes, place);
      if (!earlier) continue;
      ownLinks.push(earlier);
      relate(id, earlier, place);
      relate(earlier, id, place);
    }
    if (problem || !partial) return { document: row.document, place, problem };
    const document = accumulate(row);
    const last = newest.get(id);
    const isLate = !!last && !!before?.publishedAt && last < before.publishedAt;
    const dates = getOrAdd(datesById, id, () => new ReleaseDates(before, isLate));
    if (row.release) return { document: dates.decidedBy(row.release, document), defaults, partial, place };
    document.estimated_value = dates.usableValue(document.estimated_value);
    if (before && isLate) return fillingGaps(row, document, before);
    const isFollowed = before?.relatedIds.some((other) => !ownLinks.includes(other) && !listed.has(other));
    if (row.links && before && (isFollowed || storedAfter(notice ?? before).length)) return overruled(row, document);
    return { document, defaults, keepsDeadline, partial, place };
  });
  return [...entries, ...linking];
}
