// Which of some documents match a search, with no I/O. They are a segment, matched as the index's segments are.
import type { CatalogueDocument } from "../records/document.ts";
import { conditionsOf } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { type Instant, instantAt } from "../records/time.ts";
import { matchSlots } from "./index/match.ts";
import { isOptional, matchText } from "./index/match-text.ts";
import { MemorySegment } from "./index/memory-segment.ts";
import { languagesOf, type Posting, type Terms, termKey } from "./index/segment.ts";
import { emptySet } from "./index/slot-set.ts";
import { type Phrase, parseQuery, SHORTEST_PREFIX, type Step, type TextQuery } from "./text/query.ts";
import { LANGUAGES, PREFIX_KEY_LENGTH } from "./text/stems.ts";

const stemIn = (key: string) => key.slice(0, key.indexOf(" "));

/** Documents of any versions, analysed once for any number of searches. Each has a slot, counted from 0. */
export class AnalysedDocuments {
  readonly segment: MemorySegment;
  /** A record may have several slots here. */
  readonly #slotsById = new Map<string, number[]>();
  readonly #listed = new Map<string, Posting[]>();
  #prefixes: Map<string, string[]> | undefined;

  constructor(subject: string) {
    this.segment = new MemorySegment(catalogueSubject(subject));
    this.segment.labels.set("ids", this.#slotsById);
  }

  /** Gives its slot. `length`, of its JSON, counts towards `segment.isFull`. */
  add(document: CatalogueDocument, length?: number): number {
    this.#listed.clear();
    this.#prefixes = undefined;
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
    for (const key of postings.keys()) keys.add(`stem=${stemIn(key)}`);
    for (const prefix of this.#byPrefix().keys()) keys.add(`prefix=${prefix}`);
    return keys;
  }

  /** The terms that a query reads. A prefix would otherwise be compared with every term. */
  termsOf({ wanted, unwanted }: TextQuery): Terms {
    const terms = new Map<string, Posting[]>();
    for (const language of languagesOf(this.segment).keys()) {
      for (const phrase of unwanted.concat(...wanted)) {
        for (const { stems, prefix } of phrase.stepsIn(language)) {
          const keys = prefix ? this.#byPrefix().get(stems[0] as string) : stems.map((stem) => termKey(stem, language));
          for (const key of keys ?? []) {
            const postings = this.#postingsOf(key);
            if (postings) terms.set(key, postings);
          }
        }
      }
    }
    return terms;
  }

  /** A growing segment lists a word's places anew each time that they are read. */
  #postingsOf(key: string): Posting[] | undefined {
    let postings = this.#listed.get(key);
    if (postings) return postings;
    postings = this.segment.postings.get(key)?.map(({ word, places }) => ({ word, places }));
    if (postings) this.#listed.set(key, postings);
    return postings;
  }

  #byPrefix(): Map<string, string[]> {
    if (this.#prefixes) return this.#prefixes;
    this.#prefixes = new Map();
    for (const key of this.segment.postings.keys()) {
      const stem = stemIn(key);
      for (let length = SHORTEST_PREFIX; length <= Math.min(stem.length, PREFIX_KEY_LENGTH); length++) {
        const prefix = stem.slice(0, length);
        if (!this.#prefixes.get(prefix)?.push(key)) this.#prefixes.set(prefix, [key]);
      }
    }
    return this.#prefixes;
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
    slotsIn(documents, at) {
      const { segment } = documents;
      const conditions = filter?.closesWithin == null ? fixed : conditionsOf(subject, filter, at);
      const all = emptySet(segment.ids.length).fill(-1);
      const labelled = matchSlots(segment, all, conditions, undefined);
      if (!labelled?.candidates.some(Boolean)) return [];
      const text = query && matchText(query, segment, documents.termsOf(query));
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
