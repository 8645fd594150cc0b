import { type Endpoint, request } from "../../client/index.ts";
import { invalid } from "../../errors.ts";
import { refusedKey, retry } from "../api/endpoint.ts";
import { ViewerDocument } from "../generated/graphql.ts";
import { savedKey, saveKey } from "./key.ts";

export const KeyFields = () => (
  <>
    <label class="field">
      Key
      <input name="key" type="password" required autocomplete="off" autofocus />
    </label>
    <label class="choice">
      <input name="onDevice" type="checkbox" />
      Remember it on this device
    </label>
    <p class="faint">Otherwise it is kept until you close the last tab.</p>
  </>
);

export const ForgetKey = () =>
  savedKey() ? (
    <button type="button" onClick={() => saveKey("")}>
      Forget key
    </button>
  ) : null;

/** Takes the key of `KeyFields` once the server has accepted it. */
export async function submitKey(form: FormData, from: Endpoint) {
  const key = String(form.get("key")).trim();
  await request({ ...from, key }, ViewerDocument).catch((error) => {
    throw error.code === "UNAUTHENTICATED" ? invalid("That key is wrong, has expired or was revoked.") : error;
  });
  from.signal?.throwIfAborted();
  saveKey(key, { onDevice: form.has("onDevice") });
  refusedKey.set(undefined);
  retry();
}
