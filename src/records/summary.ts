import type { CatalogueDocument, Status, Texts } from "./document.ts";
import type { Instant } from "./time.ts";

export type Summary = {
  title: Texts;
  status: Status;
  instrumentType?: string;
  issuer?: string;
  closesAt?: Instant;
  mayHaveMoved?: boolean;
  regions: string[];
  topics: string[];
  url?: string;
  sourceId: string;
};

export const summarise = (document: CatalogueDocument & { instrument_type?: string }, sourceId: string): Summary => ({
  title: document.titles,
  status: document.status,
  instrumentType: document.instrument_type,
  issuer: document.issuer,
  closesAt: document.application_window?.closes_at,
  mayHaveMoved: document.application_window?.may_have_moved,
  regions: document.regions ?? [],
  topics: document.topics ?? [],
  url: document.url,
  sourceId,
});
