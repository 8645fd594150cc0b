import type { ComponentChildren } from "preact";
import type { ErrorCode } from "../client/index.ts";
import type { Answer } from "./api.ts";
import { openKeyDialog } from "./key-dialog.ts";
import { tags } from "./tags.ts";

const { button, div, p, strong } = tags;

export const empty = (heading: string, ...advice: ComponentChildren[]) =>
  div("note", strong("", heading), p("", ...advice));

export const loading = () => div({ class: "loading", role: "status", "aria-label": "Loading" });

const KEY_HEADINGS: Partial<Record<ErrorCode, string>> = {
  UNAUTHENTICATED: "This needs a valid key",
  FORBIDDEN: "This is not in your plan",
  RATE_LIMITED: "Too many requests",
  QUOTA_EXCEEDED: "Your quota is used up",
};

/** What went wrong, in the server's words, and the way on. Nothing if nothing did. */
export function problem({ error, retry }: Pick<Answer<unknown>, "error" | "retry">) {
  if (!error) return undefined;
  const heading = KEY_HEADINGS[error.code];
  const isFinal = error.code === "UNAUTHENTICATED" || error.code === "FORBIDDEN";
  return div(
    { class: `note ${heading ? "limited" : "failed"}`, role: "alert" },
    strong("", heading ?? (error.code === "UNAVAILABLE" ? "The server is not answering" : "That did not work")),
    p("", error.message),
    div(
      "actions",
      !isFinal && button({ onClick: retry }, "Try again"),
      heading && button({ class: "primary", onClick: openKeyDialog }, "Enter a key"),
    ),
  );
}
