import type { ApplicationWindow, JsonObject, Status } from "../../records/document.ts";
import { excerpt } from "./reply.ts";

/** The built-in sources' common words for `notice_type`. */
export type NoticeType = "planning" | "tender" | "correction" | "cancellation" | "award" | "modification";

type Window = { [Field in keyof ApplicationWindow]: ApplicationWindow[Field] | null };

/** For sources that give no status. Deadlines close what this leaves open. */
export function statusOf(type: NoticeType | undefined, window: Window | undefined): Status {
  if (type === "cancellation") return "cancelled";
  if (type === "planning") return "announced";
  // A correction with no deadline is only news of the notice that it corrects.
  return type === "tender" || (type === "correction" && window) ? "open" : "closed";
}

/** What a notice does to the one that it follows. An award may be for one lot of many, so it only links. */
export function changesBy(type: NoticeType | undefined, window: Window | undefined): JsonObject | undefined {
  if (type === "cancellation") return { status: "cancelled" };
  return type === "correction" ? { application_window: window && { may_have_moved: null, ...window } } : undefined;
}

/** The warning for a correction whose words could not be read with certainty. */
export const doubtWarning = (id: string, doubt: string | undefined) =>
  doubt === undefined
    ? undefined
    : `The deadline of ${id} may have moved. Its correction says: ${excerpt(doubt) || "nothing readable"}`;
