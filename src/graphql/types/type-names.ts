import type { Version } from "../../history/version.ts";
import { isCatalogueSubject } from "../../records/document.ts";

/** The GraphQL type of a subject's records. Its versions' type adds `Version`. */
export const recordTypeName = (subject: string) =>
  isCatalogueSubject(subject) ? `${subject.charAt(0).toUpperCase()}${subject.slice(1)}` : "Row";

export const versionTypeName = ({ subject }: Version) => `${recordTypeName(subject)}Version`;
