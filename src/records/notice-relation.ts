import type { NoticeDocument } from "./notice.ts";

/** For each type of notice: the types that it acts on, and what that is called from either side. */
const ACTIONS = [
  { type: "correction", on: ["tender", "correction", "award", "modification"], kinds: ["CORRECTS", "CORRECTED_BY"] },
  { type: "cancellation", on: ["tender", "correction"], kinds: ["CANCELS", "CANCELLED_BY"] },
  { type: "award", on: ["tender", "correction"], kinds: ["AWARDS", "AWARDED_BY"] },
  { type: "modification", on: ["award", "modification"], kinds: ["MODIFIES", "MODIFIED_BY"] },
] as const;

export type RelationKind = (typeof ACTIONS)[number]["kinds"][number] | "FOLLOWS" | "FOLLOWED_BY" | "UNKNOWN";

const actionOf = (later: NoticeDocument, earlier: NoticeDocument) =>
  ACTIONS.find(({ type, on }) => type === later.notice_type && on.some((other) => other === earlier.notice_type));

/** An OCDS record is a whole process. Its type is that of its latest release, which says nothing of other processes. */
const isProcess = ({ id }: NoticeDocument) => /^[^:]+:ocds-/.test(id);

/** By their dates, or else because only this order makes sense of their types. */
function isLater(one: NoticeDocument, other: NoticeDocument): boolean {
  const [at, otherAt] = [one.published_at, other.published_at];
  return at && otherAt && at !== otherAt ? at > otherAt : !!actionOf(one, other) && !actionOf(other, one);
}

/** What a notice is to a related one. Documents hold a link with neither kind nor direction, so both are inferred. */
export function relationOf(notice: NoticeDocument, other: NoticeDocument | undefined): RelationKind {
  if (!other || isProcess(notice) || isProcess(other)) return "UNKNOWN";
  if (isLater(notice, other)) return actionOf(notice, other)?.kinds[0] ?? "FOLLOWS";
  if (isLater(other, notice)) return actionOf(other, notice)?.kinds[1] ?? "FOLLOWED_BY";
  return "UNKNOWN";
}
