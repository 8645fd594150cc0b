import { useRef } from "preact/hooks";
import { type Endpoint, request } from "../../../client/index.ts";
import { announce } from "../../components/announcement.tsx";
import { FormDialog } from "../../components/dialog.tsx";
import { DialogButton } from "../../components/dialog-button.tsx";
import { commitWith } from "../../components/review-dialog.tsx";
import { RenewUrlsDocument } from "../../generated/graphql.ts";

function Copyable({ label, url }: { label: string; url: string }) {
  const field = useRef<HTMLInputElement>(null);
  async function copy() {
    field.current?.select();
    try {
      await navigator.clipboard.writeText(url);
      announce("Copied");
    } catch {
      // A page that is served without HTTPS has no clipboard.
      announce("The address is selected. Copy it from there.");
    }
  }
  return (
    <div class="copyable">
      <input ref={field} readOnly aria-label={label} value={url} />
      <button type="button" aria-label={`Copy: ${label}`} onClick={copy}>
        Copy
      </button>
    </div>
  );
}

/** The secret addresses of a search's calendar and feed. */
export function Links({ id, feedUrl, calendarUrl }: Record<"id" | "feedUrl" | "calendarUrl", string>) {
  const [feed, calendar] = [new URL(feedUrl, location.href).href, new URL(calendarUrl, location.href).href];
  const renew = (_: FormData, from: Endpoint) =>
    commitWith(request(from, RenewUrlsDocument, { id }), "The addresses are new");
  return (
    <section class="panel" aria-label="Calendar and feed">
      <h2>Calendar</h2>
      <p class="faint">
        Its deadlines, kept up to date. <a href={calendar.replace(/^https?/, "webcal")}>Open it in your calendar</a>, or
        subscribe to this address there.
      </p>
      <Copyable label="Calendar address" url={calendar} />
      <h2>Feed</h2>
      <p class="faint">Its news, for a feed reader or a team's chat.</p>
      <Copyable label="Feed address" url={feed} />
      <div class="meta">
        Whoever has these addresses can read them.
        <DialogButton class="link" text="Replace the addresses">
          {(close) => (
            <FormDialog title="Replace the addresses" action="Replace" isDangerous onSubmit={renew} onClose={close}>
              <p>The present ones stop working at once. Every calendar and reader that uses them needs the new ones.</p>
            </FormDialog>
          )}
        </DialogButton>
      </div>
    </section>
  );
}
