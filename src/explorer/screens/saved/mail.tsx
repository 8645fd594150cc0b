import { type Endpoint, request } from "../../../client/index.ts";
import { timeText } from "../../../records/wording.ts";
import { FormDialog } from "../../components/dialog.tsx";
import { DialogButton } from "../../components/dialog-button.tsx";
import { Banner } from "../../components/notes.tsx";
import { commitWith } from "../../components/review-dialog.tsx";
import { type SavedFragment, StartMailDocument, StopMailDocument } from "../../generated/graphql.ts";
import { readerZone } from "../../navigation/days.ts";

type MailState = NonNullable<SavedFragment["mail"]>;

export function mailText({ to, every, status }: MailState): string {
  if (status === "UNCONFIRMED") return `Waiting for ${to} to confirm, by the link in our mail.`;
  return status === "UNSUBSCRIBED" ? `${to} has unsubscribed.` : `Mailed to ${to} every ${every} that has news.`;
}

function MailDialog({ saved: { id, mail }, onClose }: { saved: SavedFragment; onClose(): void }) {
  function start(form: FormData, from: Endpoint) {
    const [to, every] = [String(form.get("to")), String(form.get("every"))];
    // An admin may have set an interval that the owner can keep, and not ask for.
    const variables = { id, to, every: every === mail?.every ? undefined : every, timeZone: readerZone };
    return commitWith(request(from, StartMailDocument, variables), "Mail is set up");
  }
  return (
    <FormDialog title="Get this search by mail" action="Save" onSubmit={start} onClose={onClose}>
      <label class="field">
        Mail address
        <input name="to" type="email" required autocomplete="email" defaultValue={mail?.to} />
      </label>
      <label class="field">
        How often
        <select name="every">
          {[...new Set(["day", "week", mail?.every ?? "day"])].map((every) => (
            <option key={every} value={every} selected={every === mail?.every}>
              Every {every}
            </option>
          ))}
        </select>
      </label>
    </FormDialog>
  );
}

export function Mail({ saved, canSend }: { saved: SavedFragment; canSend: boolean }) {
  const { id, mail } = saved;
  const stop = (_: FormData, from: Endpoint) => commitWith(request(from, StopMailDocument, { id }), "Mail is stopped");
  const offer = canSend ? "One mail a day or a week, only when there is news." : "This server sends no mail.";
  return (
    <section class="panel" aria-label="Mail">
      <h2>Mail</h2>
      <p class="faint">
        {mail ? mailText(mail) : offer} {mail?.lastSentAt && `The last went on ${timeText(mail.lastSentAt)}.`}
      </p>
      {mail?.lastError && <Banner tone="warm">The last mail was held up: {mail.lastError}</Banner>}
      {(canSend || mail) && (
        <div class="toolbar">
          {canSend && (
            <DialogButton text={mail ? "Change mail" : "Get it by mail"} class={mail ? undefined : "primary"}>
              {(close) => <MailDialog saved={saved} onClose={close} />}
            </DialogButton>
          )}
          {mail && (
            <DialogButton text="Stop mail">
              {(close) => (
                <FormDialog title="Stop this mail" action="Stop" onSubmit={stop} onClose={close}>
                  <p>Nothing more goes to {mail.to}. The search stays saved.</p>
                </FormDialog>
              )}
            </DialogButton>
          )}
        </div>
      )}
    </section>
  );
}
