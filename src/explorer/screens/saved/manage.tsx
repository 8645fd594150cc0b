import { type Endpoint, request } from "../../../client/index.ts";
import { FormDialog } from "../../components/dialog.tsx";
import { DialogButton } from "../../components/dialog-button.tsx";
import { commitWith } from "../../components/review-dialog.tsx";
import { DeleteSavedSearchDocument, RenameSavedSearchDocument, type SavedFragment } from "../../generated/graphql.ts";
import { go } from "../../navigation/address.ts";
import { linkToSaved } from "./as-search.ts";

export const NameField = ({ name }: { name: string }) => (
  <label class="field">
    Name
    <input name="name" required autocomplete="off" defaultValue={name} />
  </label>
);

/** The buttons that rename and delete a saved search. */
export function Manage({ saved: { id, name }, class: kind }: { saved: SavedFragment; class?: string }) {
  const rename = (form: FormData, from: Endpoint) =>
    commitWith(request(from, RenameSavedSearchDocument, { id, name: String(form.get("name")) }), "Renamed");
  const remove = (_: FormData, from: Endpoint) =>
    commitWith(
      request(from, DeleteSavedSearchDocument, { id }).then(() => go(linkToSaved(), { replace: true })),
      `Deleted: ${name}`,
    );
  return (
    <>
      <DialogButton class={kind} text="Rename" about={name}>
        {(close) => (
          <FormDialog title="Rename this search" action="Rename" onSubmit={rename} onClose={close}>
            <NameField name={name} />
          </FormDialog>
        )}
      </DialogButton>
      <DialogButton class={kind} text="Delete" about={name}>
        {(close) => (
          <FormDialog title="Delete this search" action="Delete" isDangerous onSubmit={remove} onClose={close}>
            <p>
              <strong>{name}</strong> goes for good, with its news. Its mail, feed, calendar and webhooks stop.
            </p>
          </FormDialog>
        )}
      </DialogButton>
    </>
  );
}
