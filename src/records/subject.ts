import type { z } from "zod";
import type { CatalogueDocument, CatalogueSubjectName } from "./document.ts";
import type { RecordFilter } from "./filter.ts";

/** Topics that are codes in a tree, where a filter on one matches its children too. */
export interface TopicTree {
  /** Names the tags that events get for their topics' prefixes. Stored events hold it, so it must not change. */
  tag: string;
  /** The digits that a topic shares with its children. Undefined if it is no code. */
  prefixOf(topic: string): string | undefined;
  /** Every length that a prefix can have. */
  prefixLengths: number[];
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
  /** The fields of a filter that only subjects which list them take. */
  ownFilters?: (keyof RecordFilter)[];
  topicTree?: TopicTree;
  /** Gives the ids of other records in a valid document their stored spelling. Set if its records link to each other. */
  normaliseLinks?(document: CatalogueDocument, source: string): CatalogueDocument;
}

export const catalogueCategories = { status: "status_changed", application_window: "deadline_changed" };
