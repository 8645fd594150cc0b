export { type Database, openDatabase } from "./db/database.ts";
export { type ErrorCode, TidemarkError } from "./errors.ts";
export type { MappedDocument, Mapping, MappingRow, ValueReaders } from "./ingest/files/mapping.ts";
export { type ImportOptions, importListing } from "./ingest/import.ts";
export type { Entry, ImportReport, Listing } from "./ingest/listing.ts";
export type { CatalogueReport } from "./ingest/report.ts";
export type {
  Link,
  Page,
  PageRequest,
  PagingOptions,
  Position,
  Reader,
  Row,
  SourceDefinition,
} from "./ingest/sources/source.ts";
export { type MergeOptions, merge } from "./merge/merge.ts";
export type { NoticeDocument, NoticeInput } from "./records/notice.ts";
export type { SubsidyDocument, SubsidyInput } from "./records/subsidy.ts";
export { readSettings, type Settings } from "./settings.ts";
