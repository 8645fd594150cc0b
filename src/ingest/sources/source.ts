import type { CatalogueSubjectName, JsonObject } from "../../records/document.ts";
import { DAY_MS, type Instant } from "../../records/time.ts";
import type { Entry } from "../listing.ts";

/** An earlier notice that a row follows, named by its key or by its `alias`. */
export interface Link {
  id?: string;
  alias?: string;
  /** Set if the row corrects or cancels that notice. Laid over it and over its earlier corrections, where they are held. */
  changes?: JsonObject;
}

/** One row of a reply. */
export interface Row extends Entry {
  /** Tells rows apart when they are counted. By default the document's id. */
  key?: string;
  /** Rows apply from the lowest rank to the highest. By default in order of `published_at`, then of key. */
  rank?: number;
  /** For a partial row of a notice: its place among the notice's releases. The last to state a field decides it. */
  release?: string;
  /** Another name by which later notices may link to this one. */
  alias?: string;
  links?: Link[];
  /** What a pull should tell its operator about the row, which is imported all the same. */
  warning?: string;
}

/** What one reply says. */
export interface Page {
  rows: Row[];
  /** How many rows the whole query has. A listing without it is never complete. */
  total?: number;
  /** The token or link that leads to the next page. */
  next?: string;
  /** Why rows are missing, if the reply admits it. */
  shortfall?: string;
}

export interface PageRequest {
  /** Relative to the base URL, whose host it cannot leave. */
  path?: string;
  query?: Record<string, string | number>;
  headers?: Record<string, string>;
  /** Makes it a POST. Anything but form data is sent as JSON. */
  body?: FormData | object;
  /** For a service that answers 403 over its rate: it is retried, this much later than other failures are. */
  waitAfter403Ms?: number;
}

export interface Position {
  /** From 1. */
  page: number;
  /** How many rows came before. */
  offset: number;
  /** The previous page's `next`. */
  next?: string;
}

export interface PagingOptions {
  /** How many rows of one query the service lets anyone read. */
  cap?: number;
  /** Whether a first page shows that the query is too wide. By default, whether its total is over the cap. */
  tooWide?(first: Page): boolean;
  /** Reads narrower queries in place of one that is too wide. */
  split?(): Promise<void>;
  /** How many rows a full page has. It lets the pages after a bad first one be read. */
  pageSize?: number;
  /** Gets the body of a 400. Returns true if `request` now asks differently, and should be sent again. */
  adapt?(refusal: string): boolean;
}

/** The shared fetch loop, as a source drives it. Every row that it reads joins the listing. */
export interface Reader {
  baseUrl: URL;
  /** The period that an incremental source should read. */
  since: Instant;
  until: Instant;
  /** The source's own notes, kept from one imported pull to the next. */
  state: JsonObject;
  /** Reads one query to its end, checks its count and returns its rows. */
  pages(request: (position: Position) => PageRequest, options?: PagingOptions): Promise<Row[]>;
  /** Reads one reply that is outside any count, such as a record's detail. */
  detail(request: PageRequest): Promise<Row[]>;
  warn(message: string): void;
}

export interface SourceDefinition {
  subject: CatalogueSubjectName;
  baseUrl: string;
  /** How long a record must be absent from complete listings before it is removed. */
  graceMs?: number;
  /**
   * Makes the source incremental: it reads a period, starting `overlapMs` before the end of the last one, and never
   * removes. `supports` tells apart the addresses that can be asked for a period.
   */
  incremental?: { overlapMs: number; supports?(baseUrl: URL): boolean };
  /** Maps one reply, parsed as JSON. Throws for an error reply or one of the wrong shape. */
  read(reply: unknown, place: string): Page;
  fetch(reader: Reader): Promise<unknown>;
}

export interface Source extends SourceDefinition {
  graceMs: number;
}

export const defineSource = (definition: SourceDefinition): Source => ({
  ...definition,
  graceMs: definition.graceMs ?? 3 * DAY_MS,
});
