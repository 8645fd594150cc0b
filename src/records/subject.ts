import type { z } from "zod";
import type { CatalogueSubjectName } from "./document.ts";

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
}

export const catalogueCategories = { status: "status_changed", application_window: "deadline_changed" };
