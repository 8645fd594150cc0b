import { type Logger, pino } from "pino";
import { messageOf } from "../../errors.ts";

const REPEAT_AFTER_MS = 60_000;

/** JSON lines on stderr. */
export const createLog = (level: string): Logger =>
  pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // The pool hangs the whole connection on an error, with its settings.
      redact: { paths: ["err.client"], remove: true },
    },
    process.stderr,
  );

/** Logs a failure that will recur every second of an outage: at once, then once a minute with a count. */
export function failureLog(log: Logger, message: string): (error: unknown) => void {
  const causes = new Map<string, { loggedAt: number; failures: number }>();
  return (err) => {
    const cause = causes.get(messageOf(err)) ?? { loggedAt: -Infinity, failures: 0 };
    if (causes.size > 100) causes.clear();
    causes.set(messageOf(err), cause);
    cause.failures++;
    if (performance.now() - cause.loggedAt < REPEAT_AFTER_MS) return;
    log.warn({ err, failures: cause.failures }, message);
    Object.assign(cause, { loggedAt: performance.now(), failures: 0 });
  };
}
