import { ADMIN } from "../access/caller.ts";
import type { OwnerApi } from "../alerts/webhooks/sender.ts";
import { type ErrorCode, TidemarkError } from "../errors.ts";
import { allowanceOf } from "../execution/subscription.ts";
import type { Node } from "./node.ts";

type Parts = Pick<Node, "executor" | "readStates" | "access" | "alerts">;

/** Lets webhooks subscribe through the executor, as a transport does for its callers. */
export const ownerApiOf = ({ executor, readStates, access, alerts }: Parts): OwnerApi => ({
  readStates,
  callerOf: (owner) => alerts.owners.callerOf(owner),
  subscribe({ query, variables }, owner, signal) {
    const { operations } = executor;
    // A stream would count events as it reads them, which is again for each retry.
    const caller = { ...owner, quota: null };
    // The text is Tidemark's own, so preparing it takes nothing from the owner's rate.
    const call = operations.callOf(operations.find(query, undefined, ADMIN), { ...variables }, caller);
    return executor.subscribe(call, { cancellation: { signal } }, { caller });
  },
  takeQuota: (caller, wanted) => allowanceOf(access.quotas, { caller }).take(wanted),
  publicError(thrown) {
    const [error] = executor.errorsOf(thrown);
    return new TidemarkError(error?.extensions.code as ErrorCode, error?.message ?? "");
  },
});
