import { formatNumber } from "../../access/limits.ts";
import { onlyRow, type Sql } from "../../db/sql.ts";

/** A node tries a mail within seconds, so one that waits this long is held up. */
const LATE_SECONDS = 900;

const STATE = `SELECT
    count(*) FILTER (WHERE status = 'active')::int AS active,
    count(*) FILTER (WHERE status = 'unconfirmed')::int AS unconfirmed,
    count(*) FILTER (WHERE status = 'unsubscribed')::int AS unsubscribed,
    count(*) FILTER (WHERE due_at <= now())::int AS waiting,
    count(*) FILTER (WHERE status = 'active' AND due_at > now() AND failures > 0)::int AS refused,
    greatest(date_part('epoch', now() - min(due_at)), 0) AS "lagSeconds",
    (SELECT last_error FROM tidemark.search_mail WHERE failures > 0 AND due_at IS NOT NULL ORDER BY due_at LIMIT 1) AS "lastError"
  FROM tidemark.search_mail`;

type Counts = Record<"active" | "unconfirmed" | "unsubscribed" | "waiting" | "refused" | "lagSeconds", number>;

export const readMailState = (sql: Sql) => onlyRow(sql.query<Counts & { lastError: string | null }>(STATE));

/** One line for `tidemark status`, or none if no search has a mail. */
export async function mailStatus(sql: Sql) {
  const { active, unconfirmed, unsubscribed, waiting, refused, lagSeconds, lastError } = await readMailState(sql);
  if (!(active + unconfirmed + unsubscribed)) return [];
  const isLate = lagSeconds >= LATE_SECONDS;
  const cause = lastError ?? (isLate && "Is a node running with TIDEMARK_SMTP_URL?");
  const state = [
    `has ${formatNumber(active)} active, ${formatNumber(unconfirmed)} unconfirmed and ${formatNumber(unsubscribed)} unsubscribed.`,
    waiting && `Waiting: ${formatNumber(waiting)}, for up to ${formatNumber(Math.ceil(lagSeconds / 60))} min.`,
    refused && `Refused last time: ${formatNumber(refused)}; see \`tidemark mail list\`.`,
    cause,
  ];
  return [{ name: "mail", needsAttention: isLate || refused > 0, state: state.filter(Boolean).join(" ") }];
}
