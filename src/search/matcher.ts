// Which of some documents match a search, with no I/O. They are a segment, matched as the index's segments are.
import { conditionsOf } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { type Instant, instantAt } from "../records/time.ts";
import type { AnalysedDocuments } from "./analysed-documents.ts";
import { matchSlots } from "./index/match.ts";
import { isOptional, matchText } from "./index/match-text.ts";
import { emptySet, listOf, remove } from "./index/slot-set.ts";
import { type Phrase, parseQuery, type Step } from "./text/query.ts";

export interface Matcher {
  /** The slots of the documents that match, rising. `at` is the instant that `closesWithin` counts from. */
  slotsIn(documents: AnalysedDocuments, at?: Instant): number[];
  /**
   * A document in these languages that matches has at least one key of every group, so any one group can index the
   * search. Words come first. With no groups any document may match, and with an empty one none does.
   */
  keyGroups(languages: string[]): string[][];
}

/** In each language, the phrase's longest word stands for it. */
const keysOf = (phrase: Phrase, languages: string[]) =>
  languages.flatMap((language) => {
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
      const text = query && matchText(query, segment, documents);
      for (const slot of documents.withSameText(text?.unwanted ?? [])) remove(labelled.candidates, slot);
      if (!text?.wanted) return listOf(labelled.slots).filter((slot) => slot < segment.ids.length);
      return documents.withSameText(text.wanted.slots).filter((slot) => labelled.has(slot));
    },
    keyGroups(languages) {
      const wanted = query?.wanted ?? [];
      const needed = wanted.filter((phrases) => !languages.some((language) => isOptional(phrases, language)));
      const words = needed.length || !wanted.length ? needed : [wanted.flat()];
      return [
        ...words.map((phrases) => [...new Set(phrases.flatMap((phrase) => keysOf(phrase, languages)))]),
        ...fixed.facets.map(({ facet, codes, orNone }) => [
          ...codes.map((code) => `${facet}=${code}`),
          ...(orNone ? [`none=${facet}`] : []),
        ]),
      ];
    },
  };
}
