import { z } from "zod";
import { messageOf } from "../../errors.ts";
import { parseDuration } from "../../records/time.ts";
import { parseWait } from "./waits.ts";

/** A source in the config. Durations are written as `90s`, `6h` or `14d`. */
export interface SourceOptions {
  /** How long after one pull ends the next begins. */
  every: string;
  /** A built-in source, or the path of a module from the working directory. By default the source's id. */
  from?: string;
  baseUrl?: string;
  /** How far back the first pull of a notice source reads. By default 7 days. */
  since?: string;
  /** How long a record must be absent before it is removed. */
  grace?: string;
  /** For each request. */
  timeout?: string;
  retries?: number;
}

const duration = (parse: typeof parseDuration) =>
  z.string("Expected a duration such as 6h").superRefine((text, context) => {
    try {
      parse(text, "It");
    } catch (error) {
      context.addIssue(messageOf(error).replace(/\.$/, ""));
    }
  });

export const sourceOptions = {
  every: duration(parseWait),
  from: z.string().optional(),
  baseUrl: z.string().optional(),
  since: duration(parseDuration).optional(),
  grace: duration(parseDuration).optional(),
  timeout: duration(parseWait).optional(),
  retries: z.int().min(0).max(99).optional(),
} satisfies Record<keyof SourceOptions, z.ZodType>;
