import type { Version } from "../../history/version.ts";
import { isCatalogueSubject } from "../../records/document.ts";
import type { Builder } from "../builder.ts";
import { typeNameOf } from "../tables/model.ts";

/** For the rows of a table that has no type: it was dropped or untracked, or this node has yet to hear of it. */
export const UNTYPED_ROW = "UntypedRow";

/** The GraphQL type of a subject's records, which for all tables is one interface. */
export const recordTypeName = (subject: string) =>
  isCatalogueSubject(subject) ? `${subject.charAt(0).toUpperCase()}${subject.slice(1)}` : "Row";

export const objectTypeName = (builder: Builder, subject: string) =>
  isCatalogueSubject(subject) ? recordTypeName(subject) : (typeNameOf(builder, subject) ?? UNTYPED_ROW);

export const versionTypeName = (builder: Builder, { subject }: Version) => `${objectTypeName(builder, subject)}Version`;
