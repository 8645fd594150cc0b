import { type CatalogueDocument, sourceOf, type Texts } from "../../records/document.ts";
import { lineageOf } from "../../records/facets.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { languageOf, NO_LANGUAGE } from "./stems.ts";

export type Text = [language: string, text: string];

const inLanguages = (texts: Texts = {}) => Object.entries(texts).map(([code, text]): Text => [languageOf(code), text]);

/** A topic's code at its full length, as in `45000000`. */
export const fullCode = (prefix: string, { topicTree }: CatalogueSubject) =>
  topicTree?.prefixOf(prefix) ? prefix.padEnd(Math.max(...topicTree.prefixLengths), "0") : prefix;

/** Shorter numbers in a search seldom mean a code. */
const SHORTEST_CODE = 4;

/** Each topic that is a code, with its ancestors and its first digits. */
function topicCodes(subject: CatalogueSubject, { topics = [] }: CatalogueDocument): string[] {
  const tree = subject.topicTree;
  return topics
    .filter((topic) => tree?.prefixOf(topic))
    .flatMap((topic) => {
      const codes = lineageOf(topic, tree).map((prefix) => fullCode(prefix, subject));
      const lengths = tree?.prefixLengths.filter((length) => length >= SHORTEST_CODE) ?? [];
      return [...codes, ...lengths.map((length) => topic.slice(0, length))];
    });
}

/** Many sources give a call's number only in its address, as in `/topic/ORCHARD-CL5-2028-01`. */
const codesInUrl = (url = "") =>
  url
    .replace(/^\w+:\/\/[^/]*/, "")
    .split(/[/?&=#;]/)
    .filter((part) => /\d/.test(part) && part.includes("-"));

/** What `q` looks in. */
export function textsOf(subject: CatalogueSubject, document: CatalogueDocument): { titles: Text[]; others: Text[] } {
  const { id, issuer = "", references = [], url } = document;
  const titles = inLanguages(document.titles);
  const key = id.slice(sourceOf(subject.name, id).length + 1);
  const codes = new Set([key, ...references, ...codesInUrl(url), ...topicCodes(subject, document)]);
  const issuerLanguage = document.titles.en ? "en" : (titles[0]?.[0] ?? NO_LANGUAGE);
  const names: Text[] = [[issuerLanguage, issuer], ...[...codes].map((code): Text => [NO_LANGUAGE, code])];
  return { titles, others: [...names, ...inLanguages(document.descriptions)] };
}
