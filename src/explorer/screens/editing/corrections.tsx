import { type Endpoint, request } from "../../../client/index.ts";
import { fieldLabel } from "../../../records/wording.ts";
import { FormDialog } from "../../components/dialog.tsx";
import { DialogButton } from "../../components/dialog-button.tsx";
import { Differences } from "../../components/differences.tsx";
import { ReasonField, reasonIn } from "../../components/reason-field.tsx";
import { commitWith } from "../../components/review-dialog.tsx";
import { type EditFragment, ReleaseCorrectionDocument } from "../../generated/graphql.ts";
import type { Editable } from "./editable.ts";

function Correction({ record, field, value, sourceValue, pinned }: EditFragment & { record: Editable }) {
  const { id, subject, currency } = record;
  const label = fieldLabel(field, subject);
  const change = (before: unknown, after: unknown) => (
    <Differences changes={[{ field, before, after, omitted: null }]} subject={subject} currency={currency} />
  );
  const release = (form: FormData, from: Endpoint) =>
    commitWith(
      request(from, ReleaseCorrectionDocument, { id, fields: [field], reason: reasonIn(form) }),
      `Released: ${label}`,
    );
  return (
    <li>
      {change(sourceValue, value)}
      <div class="meta">
        <span>
          {pinned ? "Pinned: it stands whatever the source says." : "It stands until the source changes this field."}
        </span>
        <DialogButton class="link" text="Release" about={label}>
          {(close) => (
            <FormDialog title="Release this correction" action="Release" onSubmit={release} onClose={close}>
              <p>The field goes back to what its source last said, and follows the source again.</p>
              {change(value, sourceValue)}
              <ReasonField />
            </FormDialog>
          )}
        </DialogButton>
      </div>
    </li>
  );
}

/** The edits that stand, each from the source's value to the editor's. */
export const Corrections = ({ record }: { record: Editable }) =>
  record.corrections.length ? (
    <ul class="plain corrections" aria-label="Corrections">
      {record.corrections.map((edit) => (
        <Correction key={edit.field} record={record} {...edit} />
      ))}
    </ul>
  ) : null;
