/** Why an admin does something. It is kept with the versions that this makes. */
export const ReasonField = ({ isRequired }: { isRequired?: boolean }) => (
  <label class="field">
    {isRequired ? "Reason" : "Reason (optional)"}
    <input name="reason" required={isRequired} maxLength={2000} autocomplete="off" />
  </label>
);

export const reasonIn = (form: FormData) => String(form.get("reason")).trim() || undefined;
