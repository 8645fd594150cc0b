import { createContextCache } from "@pothos/core";
import { type Authorship, authorshipLoader } from "../../history/authorship.ts";
import type { VersionKey } from "../../history/version.ts";
import type { Context } from "../context.ts";
import { pure } from "../policy.ts";

const DESCRIPTIONS: Record<keyof Authorship, string> = {
  actor:
    "Who wrote it: `tidemark.actor`, a mutation's key, a command's user, or else the database role. Null for a date " +
    "that passed.",
  reason: "Why, if its writer said.",
  transaction: "The same for all that one transaction wrote. Null for a date that passed.",
};

const loaderOf = createContextCache(authorshipLoader);

/** The options of a field that tells who wrote a version. `versionOf` gives null where nobody did. */
export const authorshipField = <Parent>(name: keyof Authorship, versionOf: (parent: Parent) => VersionKey | null) => ({
  description: `${DESCRIPTIONS[name]} For admins only.`,
  nullable: true as const,
  feature: "admin" as const,
  ...pure(),
  resolve(parent: Parent, _: unknown, { readState }: Context) {
    const key = versionOf(parent);
    return key && loaderOf(readState.db)([key]).then(([found]) => found?.[name]);
  },
});
