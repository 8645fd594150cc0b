import type { z } from "zod";
import type { CatalogueDocument, CatalogueSubjectName } from "./document.ts";

/** Codes that start with their ancestors' codes. A filter on one matches its descendants too. */
export interface CodeTree {
  /** What a code looks like, to JavaScript and Postgres alike. */
  pattern: RegExp;
  /** What a code shares with its descendants. Undefined if the value is no code. */
  prefixOf(value: string): string | undefined;
  /** Every length that a prefix can have. */
  prefixLengths: number[];
  /** Other names for codes. */
  aliases?: Map<string, string>;
}

export interface TopicTree extends CodeTree {
  /** Names the tags that events get for their topics' prefixes. Stored events hold it, so it must not change. */
  tag: string;
}

/** All that a catalogue subject adds to the engine, beside its table and its GraphQL type. */
export interface CatalogueSubject {
  /** Also the name of its table in the `tidemark` schema. */
  name: CatalogueSubjectName;
  /** Names its search field. */
  plural: string;
  /** Where the document holds its amount. The first that is set counts, as in the table's `amount` column. */
  amountPaths: string[];
  schema: z.ZodType<object>;
  /** The document's top-level fields, each a column. */
  fields: string[];
  /** Event categories by top-level field, most important first. Other fields are `updated`. */
  categories: Record<string, string>;
  topicTree?: TopicTree;
  /** Gives the ids of other records in a valid document their stored spelling. Set if its records link to each other. */
  normaliseLinks?(document: CatalogueDocument, source: string): CatalogueDocument;
}

export const catalogueCategories = { status: "status_changed", application_window: "deadline_changed" };
