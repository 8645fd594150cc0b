// Which of some documents match a search, with no I/O. They are a segment, matched as the index's segments are.
import type { CatalogueDocument } from "../records/document.ts";
import { conditionsOf } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { type Instant, instantAt } from "../records/time.ts";
import { matchSlots } from "./index/match.ts";
import { isOptional, matchText } from "./index/match-text.ts";
import { MemorySegment } from "./index/memory-segment.ts";
import { emptySet } from "./index/slot-set.ts";
import { type Phrase, parseQuery, SHORTEST_PREFIX, type Step } from "./text/query.ts";
import { LANGUAGES, PREFIX_KEY_LENGTH } from "./text/stems.ts";

/** Documents of any versions, analysed once for any number of searches. Each has a slot, counted from 0. */
export class AnalysedDocuments {
  readonly segment: MemorySegment;
  /** A record may have several slots here. */
  readonly #slotsById = new Map<string, number[]>();

  constructor(subject: string) {
    this.segment = new MemorySegment(catalogueSubject(subject));
    this.segment.labels.set("ids", this.#slotsById);
  }

  /** Gives its slot. `length`, of its JSON, counts towards `segment.isFull`. */
  add(document: CatalogueDocument, length?: number): number {
    this.segment.add({ id: document.id, version: 0, size: 0, updatedAt: 0, document, length });
    const slot = this.segment.ids.length - 1;
    this.#slotsById.set(document.id, [...(this.#slotsById.get(document.id) ?? []), slot]);
    return slot;
  }

  /** Their terms and labels, as `Matcher.keyGroups` names them. */
  keys(): Set<string> {
    const { labels, postings } = this.segment;
    const keys = new Set<string>();
    for (const [kind, codes] of labels) for (const code of codes.keys()) keys.add(`${kind}=${code}`);
    for (const key of postings.keys()) {
      const stem = key.slice(0, key.indexOf(" "));
      keys.add(`stem=${stem}`);
      for (const length of [SHORTEST_PREFIX, PREFIX_KEY_LENGTH]) keys.add(`prefix=${stem.slice(0, length)}`);
    }
    return keys;
  }
}

export interface Matcher {
  /** The slots of the documents that match, rising. `at` is the instant that `closesWithin` counts from. */
  slotsIn(documents: AnalysedDocuments, at?: Instant): number[];
  /**
   * A document that matches has at least one key of every group, so any one group can index the search. Words come
   * first. With no groups any document may match, and with an empty one none does.
   */
  keyGroups(): string[][];
}

/** In each language, the phrase's longest word stands for it. */
const keysOf = (phrase: Phrase) =>
  LANGUAGES.flatMap((language) => {
    const lengthOf = ({ stems }: Step) => stems[0]?.length ?? 0;
    const { stems, prefix } = phrase.stepsIn(language).reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
    return stems.map((stem) => `${prefix ? "prefix" : "stem"}=${stem}`);
  });

/** Refuses a subject, `q` or filter that search would refuse. */
export function createMatcher(subject: string, q?: string | null, filter?: RecordFilter | null): Matcher {
  const query = parseQuery(q);
  const fixed = conditionsOf(catalogueSubject(subject).name, filter, instantAt(0));
  return {
    slotsIn({ segment }, at) {
      const conditions = filter?.closesWithin == null ? fixed : conditionsOf(subject, filter, at);
      const all = emptySet(segment.ids.length).fill(-1);
      const labelled = matchSlots(segment, all, conditions, undefined);
      if (!labelled?.candidates.some(Boolean)) return [];
      const text = query && matchText(query, segment, segment.postings);
      const unwanted = new Set(text?.unwanted);
      return (text?.wanted?.slots ?? [...segment.ids.keys()]).filter(
        (slot) => labelled.has(slot) && !unwanted.has(slot),
      );
    },
    keyGroups() {
      const wanted = query?.wanted ?? [];
      const needed = wanted.filter((phrases) => !LANGUAGES.some((language) => isOptional(phrases, language)));
      const words = needed.length || !wanted.length ? needed : [wanted.flat()];
      return [
        ...words.map((phrases) => [...new Set(phrases.flatMap(keysOf))]),
        ...fixed.facets.map(({ facet, codes, orNone }) => [
          ...codes.map((code) => `${facet}=${code}`),
          ...(orNone ? [`none=${facet}`] : []),
        ]),
      ];
    },
  };
}
