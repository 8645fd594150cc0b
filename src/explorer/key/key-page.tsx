import { Form } from "../components/form.tsx";
import { useTitle } from "../navigation/address.ts";
import { savedKey } from "./key.ts";
import { ForgetKey, KeyFields, submitKey } from "./key-form.tsx";

/** Stands in for every screen while the server refuses the caller. */
export function KeyPage() {
  const title = savedKey() ? "Your key no longer works" : "Enter your key";
  useTitle(title);
  return (
    <div class="panel single">
      <h1>{title}</h1>
      <p class="faint">
        {savedKey() ? "It has expired or was revoked." : "This catalogue is open to those who have a key."} Whoever runs
        this service can give you one.
      </p>
      <Form action="Use key" extra={<ForgetKey />} onSubmit={submitKey}>
        <KeyFields />
      </Form>
    </div>
  );
}
