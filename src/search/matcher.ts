// Whether one document matches a search, with no I/O. It is a segment of one, matched as the index's segments are.
import type { CatalogueDocument } from "../records/document.ts";
import { conditionsOf } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { type Instant, instantAt } from "../records/time.ts";
import { matchSlots } from "./index/match.ts";
import { isOptional, matchText } from "./index/match-text.ts";
import { MemorySegment } from "./index/memory-segment.ts";
import { type Phrase, parseQuery, SHORTEST_PREFIX, type Step } from "./text/query.ts";
import { LANGUAGES, PREFIX_KEY_LENGTH } from "./text/stems.ts";

/** A document of any version, analysed once for any number of searches. */
export class AnalysedDocument {
  readonly segment: MemorySegment;

  constructor(subject: string, document: CatalogueDocument) {
    this.segment = new MemorySegment(catalogueSubject(subject));
    this.segment.add({ id: document.id, version: 0, size: 0, updatedAt: 0, document });
  }

  /** Its terms and labels, as `Matcher.keyGroups` names them. */
  keys(): Set<string> {
    const { ids, labels, postings } = this.segment;
    const keys = new Set([`ids=${ids[0]}`]);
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
  /** `at` is the instant that `closesWithin` counts from. */
  matches(document: AnalysedDocument, at: Instant): boolean;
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
    matches({ segment }, at) {
      const conditions = filter?.closesWithin == null ? fixed : conditionsOf(subject, filter, at);
      if (!matchSlots(segment, [1], conditions, undefined)?.has(0)) return false;
      return !query || !!matchSlots(segment, [1], { facets: [] }, matchText(query, segment, segment.postings))?.has(0);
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
