import type { ApplicationWindow, CatalogueDocument, Status } from "./document.ts";
import { addMs, type Instant } from "./time.ts";

export interface Schedule {
  status: Status;
  closesAt: Instant | undefined;
  /** When the status or `closesAt` next changes. */
  changesAt: Instant | undefined;
}

export const isLive = (status: Status) => status === "open" || status === "announced";

/** Where a record stands at an instant, given the status that its source or a SQL writer declared. */
export function scheduleAt(declared: Status, window: ApplicationWindow | undefined, at: Instant): Schedule {
  const deadlines = window?.deadlines ?? (window?.closes_at ? [window.closes_at] : []);
  const next = deadlines.find((deadline) => deadline > at);
  const last = deadlines.at(-1);
  const closesAt = next ?? last;
  if (!isLive(declared)) return { status: declared, closesAt, changesAt: next === last ? undefined : next };
  if (last && !next) return { status: "closed", closesAt, changesAt: undefined };
  const opensAt = window?.opens_at;
  if (declared === "open" || (opensAt && opensAt <= at)) return { status: "open", closesAt, changesAt: next };
  return { status: "announced", closesAt, changesAt: opensAt && (!next || opensAt < next) ? opensAt : next };
}

/** When `closing_soon` is due, which may be in the past. */
export const warningAt = ({ status, closesAt }: Schedule, closingSoonMs: number) =>
  status === "open" && closesAt ? addMs(closesAt, -closingSoonMs) : undefined;

export function withSchedule<Document extends CatalogueDocument>(document: Document, schedule: Schedule): Document {
  if (!schedule.closesAt) return { ...document, status: schedule.status };
  const window = { ...document.application_window, closes_at: schedule.closesAt };
  return { ...document, status: schedule.status, application_window: window };
}
