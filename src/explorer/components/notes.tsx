import type { ComponentChildren } from "preact";
import type { TidemarkError } from "../../client/index.ts";
import { retry } from "../api/endpoint.ts";
import type { Answer } from "../api/use-query.ts";
import { KeyButton } from "../key/key-dialog.tsx";
import { wordError } from "./error-text.ts";

export const Loading = () => (
  <div class="loading" role="progressbar" aria-label="Loading">
    <div />
    <div />
    <div />
  </div>
);

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="note">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

/** What went wrong, and the way on. Nothing if nothing did. */
export function Problem({ error }: { error?: TidemarkError }) {
  if (!error) return null;
  const { title, text, needsKey } = wordError(error);
  return (
    <div class={`note ${needsKey ? "limited" : "failed"}`} role="alert">
      <strong>{title}</strong>
      <p>{text}</p>
      <div class="actions">
        {error.code !== "FORBIDDEN" && (
          <button type="button" onClick={retry}>
            Try again
          </button>
        )}
        {needsKey && <KeyButton text="Enter a key" isPrimary />}
      </div>
    </div>
  );
}

/** An answer's loading and error states, and then its data, which is dimmed while the next loads. */
export function Loaded<Data>({ answer, children }: { answer: Answer<Data>; children(data: Data): ComponentChildren }) {
  if (answer.error) return <Problem error={answer.error} />;
  if (answer.data === undefined) return <Loading />;
  return <div aria-busy={answer.isLoading}>{children(answer.data)}</div>;
}

export const Banner = ({ tone = "", children }: { tone?: "" | "warm" | "bad"; children: ComponentChildren }) => (
  <p class={`banner ${tone}`}>{children}</p>
);
