import { useState } from "preact/hooks";
import { request } from "../../../client/index.ts";
import { invalid } from "../../../errors.ts";
import { diff } from "../../../records/diff.ts";
import type { Json } from "../../../records/document.ts";
import { ReasonField, reasonIn } from "../../components/reason-field.tsx";
import { type Review, ReviewDialog } from "../../components/review-dialog.tsx";
import { CorrectRecordDocument } from "../../generated/graphql.ts";
import type { Editable } from "./editable.ts";
import { type Field, fieldsOf, readField } from "./fields.ts";
import { PlannedChanges } from "./planned-changes.tsx";

function Control({ input: { control, options = {} }, text }: { input: Field["input"]; text: string }) {
  if (control === "textarea") return <textarea name="value" rows={6} defaultValue={text} />;
  if (control !== "select") return <input name="value" type={control as "text"} step="any" defaultValue={text} />;
  return (
    <select name="value">
      {Object.entries(options).map(([value, name]) => (
        <option key={value} value={value} selected={value === text}>
          {name}
        </option>
      ))}
    </select>
  );
}

function Value({ value, input }: Field) {
  const texts = input.show(value);
  return (
    <>
      {texts.map((text, index) => (
        // biome-ignore lint/a11y/noLabelWithoutControl: Control draws it
        <label key={index} class="field">
          {texts.length > 1 ? `Deadline ${index + 1}` : "New value"}
          <Control input={input} text={text} />
        </label>
      ))}
      <p class="faint">
        {input.hint} {!input.options && "Leave it empty to remove it."}
      </p>
    </>
  );
}

/** A group, such as an amount with its currency, is compared member by member. */
const changesOf = (subject: string, { name, value }: Field, after: Json) =>
  diff(subject, { [name]: value }, { [name]: after }).map((change) => ({ ...change, omitted: null }));

export function CorrectDialog({ record, onClose }: { record: Editable; onClose(): void }) {
  const { id, subject, currency, corrections } = record;
  const fields = fieldsOf(record);
  const [name, setName] = useState<string>();
  const field = fields.find((each) => each.name === name) ?? (fields[0] as Field);
  const isPinned = corrections.some((each) => each.pinned && `${each.field}.`.startsWith(`${field.name}.`));

  async function review(form: FormData): Promise<Review> {
    const value = readField(field, form.getAll("value").map(String));
    const pin = form.has("pin");
    const changes = changesOf(subject, field, value);
    if (!changes.length && pin === isPinned) throw invalid("That is the value that it has now.");
    return {
      preview: (
        <>
          <p>
            {changes.length ? "Everyone will see this change, as a new version:" : `${field.label} keeps its value.`}
          </p>
          <PlannedChanges changes={changes} subject={subject} currency={currency} />
          <p>
            {pin ? "It will stand whatever the source says." : "It will stand until the source changes this field."}
          </p>
        </>
      ),
      commit: (from) =>
        request(from, CorrectRecordDocument, { id, set: { [field.name]: value }, pin, reason: reasonIn(form) }).then(
          () => `Corrected: ${field.label}`,
        ),
    };
  }
  return (
    <ReviewDialog title="Correct a field" action="Correct" onReview={review} onClose={onClose}>
      <label class="field">
        Field
        <select value={field.name} onChange={({ currentTarget }) => setName(currentTarget.value)}>
          {fields.map(({ name, label }) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <Value key={field.name} {...field} />
      <label key={`pin ${field.name}`} class="choice">
        <input type="checkbox" name="pin" defaultChecked={isPinned} />
        Pin it: keep my value even if the source changes this field
      </label>
      <ReasonField />
    </ReviewDialog>
  );
}
