import type { TidemarkError } from "../../client/index.ts";
import { errorText } from "./error-text.ts";

/** Why what a button started has failed. */
export const Refusal = ({ error }: { error?: TidemarkError }) =>
  error ? (
    <p class="refusal" role="alert">
      {errorText(error)}
    </p>
  ) : null;
