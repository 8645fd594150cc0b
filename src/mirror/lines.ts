import type { HeldRecord } from "../client/index.ts";
import { isCatalogueSubject } from "../records/document.ts";

/** A subsidy or notice is its canonical document. A tracked row's document lacks the record's id, so it is wrapped. */
export const toLine = (subject: string, { id, document }: HeldRecord) =>
  JSON.stringify(isCatalogueSubject(subject) ? { id, ...document } : { id, document });

export function fromLine(subject: string, line: string): HeldRecord {
  const value = JSON.parse(line);
  return isCatalogueSubject(subject) ? { id: value.id, document: value } : value;
}

const LEADING_ID = /^\{"id":("(?:[^"\\]|\\.)*")/;

/** Every line starts with its id, so a line that is only carried over is never parsed. */
export const idOfLine = (line: string): string => JSON.parse(LEADING_ID.exec(line)?.[1] ?? "null");
