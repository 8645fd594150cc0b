import type { Instant } from "./time.ts";

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export const STATUSES = ["announced", "open", "closed", "cancelled"] as const;
export type Status = (typeof STATUSES)[number];

export type Texts = Record<string, string>;
export type ApplicationWindow = {
  opens_at?: Instant;
  closes_at?: Instant;
  deadlines?: Instant[];
  may_have_moved?: boolean;
};
export type Provenance = { first_seen_at?: Instant; last_checked_at?: Instant; content_hash?: string; fields?: Json };

/** The fields that subsidies and notices share, normalised: nothing is null or empty. */
export type CatalogueDocument = {
  id: string;
  titles: Texts;
  descriptions?: Texts;
  status: Status;
  issuer?: string;
  regions?: string[];
  topics?: string[];
  url?: string;
  references?: string[];
  application_window?: ApplicationWindow;
  extra?: JsonObject;
  provenance?: Provenance;
};

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const CATALOGUE_SUBJECTS = ["subsidy", "notice"] as const;
export type CatalogueSubjectName = (typeof CATALOGUE_SUBJECTS)[number];

/** False for a tracked table. */
export const isCatalogueSubject = (name: string): name is CatalogueSubjectName =>
  (CATALOGUE_SUBJECTS as readonly string[]).includes(name);

/** A tracked table is its own source. */
export const sourceOf = (subject: string, id: string) =>
  isCatalogueSubject(subject) ? id.slice(0, id.indexOf(":")) : subject;
