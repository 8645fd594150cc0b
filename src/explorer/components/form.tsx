import type { ComponentChildren } from "preact";
import type { Endpoint } from "../../client/index.ts";
import { useAction } from "../api/use-action.ts";
import { Refusal } from "./refusal.tsx";

export interface FormProps {
  /** The text of the button that submits. */
  action: string;
  /** For what cannot be undone. */
  isDangerous?: boolean;
  /** More buttons. */
  extra?: ComponentChildren;
  /** What it throws is shown in the form. */
  onSubmit(form: FormData, from: Endpoint): Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ action, isDangerous, extra, onSubmit, children }: FormProps) {
  const { run, isRunning, error } = useAction();
  function submit(event: SubmitEvent) {
    event.preventDefault();
    run((from) => onSubmit(new FormData(event.target as HTMLFormElement), from));
  }
  return (
    <form class="form" onSubmit={submit}>
      {children}
      <Refusal error={error} />
      <div class="actions">
        {extra}
        <button type="submit" class={isDangerous ? "primary dangerous" : "primary"} aria-disabled={isRunning}>
          {action}
        </button>
      </div>
    </form>
  );
}
