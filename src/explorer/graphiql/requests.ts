import { credentials } from "../../client/endpoint.ts";
import { savedKey } from "../key/key.ts";
import { isEventStream, resuming } from "./resume.ts";

/** Adds the key, and resumes subscriptions. GraphiQL's options are only JSON, so they cannot name a fetcher. */
export const wrapFetch =
  (send: typeof fetch): typeof fetch =>
  async (...given) => {
    const request = new Request(...given);
    const { origin, pathname } = new URL(request.url);
    if (origin !== location.origin || pathname !== location.pathname) return send(request);
    // The explorer's key, unless the reader has typed a header of their own.
    const { authorization } = credentials({ url: request.url, key: savedKey() });
    if (authorization && !request.headers.has("authorization") && !request.headers.has("x-api-key"))
      request.headers.set("authorization", authorization);
    const response = await send(request.clone());
    return isEventStream(response) ? resuming(request, response, send) : response;
  };
