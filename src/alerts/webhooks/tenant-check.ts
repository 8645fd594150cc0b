// One user can work for several tenants, with a token for each. An endpoint belongs to one of them.
import type { Caller } from "../../access/caller.ts";
import { TidemarkError } from "../../errors.ts";
import { type ChangeFilter, Selection } from "../../feed/selection.ts";
import type { ReadState } from "../../feed/state/read-state.ts";
import type { Definition } from "./progress.ts";

/** Gives a check that refuses an owner who is now another tenant, of a table that the webhook follows, than on making it. */
export function tenantCheckFor({ claims, filter, savedSearchId }: Definition) {
  const madeWith = JSON.parse(claims);
  const selection = new Selection((filter ?? {}) as ChangeFilter, {});
  return ({ accessRules, publicSubjects }: ReadState, owner: Caller): void => {
    if (savedSearchId !== null || owner.isAdmin) return;
    const subject = accessRules.subjects.find(
      (name) =>
        selection.mayTake(name) &&
        accessRules.tenantOf(name, madeWith)?.key !== accessRules.tenantOf(name, owner.claims)?.key &&
        publicSubjects.includes(name),
    );
    if (!subject) return;
    throw new TidemarkError(
      "FORBIDDEN",
      `Its owner's latest claims are for other rows of ${subject} than those that it was made with. ` +
        "It goes on after a request with the earlier claims. For the present ones, make a new webhook.",
    );
  };
}
