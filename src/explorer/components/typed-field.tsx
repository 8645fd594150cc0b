import type { RefObject } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

const TYPING_PAUSE_MS = 250;

/**
 * For a field whose value lives elsewhere, such as in the address. The field is written to only when that value was
 * changed by something else: writing back what was typed would undo the keys that were pressed since.
 */
export function useTyping(value: string, onPause: (text: string) => void) {
  const ref: RefObject<HTMLInputElement | null> = useRef(null);
  const typing = useRef({ applied: "", timer: 0, onPause }).current;
  const [isValid, setValid] = useState(true);
  typing.onPause = onPause;

  function apply() {
    clearTimeout(typing.timer);
    if (!ref.current) return;
    const { valid } = ref.current.validity;
    const text = valid ? ref.current.value : "";
    setValid(valid);
    if (text === typing.applied) return;
    typing.applied = text;
    typing.onPause(text);
  }
  function wait() {
    clearTimeout(typing.timer);
    typing.timer = window.setTimeout(apply, TYPING_PAUSE_MS);
  }
  useLayoutEffect(() => {
    if (value === typing.applied || !ref.current) return;
    ref.current.value = typing.applied = value;
    setValid(true);
  }, [value]);

  // A date field sends no input event while it holds no real date.
  return { isValid, apply, input: { ref, onInput: wait, onKeyUp: wait } };
}

interface Props {
  label: string;
  type: keyof typeof KINDS;
  value: string;
  /** Gets "" for what is not valid. */
  onChange(text: string): void;
}

const KINDS = {
  // While a year is typed, it passes through 2, 20 and 202.
  date: { limits: { min: "1000-01-01", max: "9999-12-31" }, refusal: "Not a real date, so it is not applied." },
  "datetime-local": {
    limits: { min: "1000-01-01T00:00", max: "9999-12-31T23:59:59", step: 1 },
    refusal: "Not a whole date and time, so it is not applied.",
  },
  number: { limits: { step: "any" }, refusal: "Not a number, so it is not applied." },
};

/** A date or a number that applies itself at a pause in typing, or says why not. */
export function TypedField({ label, type, value, onChange }: Props) {
  const { isValid, input } = useTyping(value, onChange);
  const { limits, refusal } = KINDS[type];
  const id = useId();
  return (
    <div class="typed-field">
      <label for={id}>{label}</label>
      <input
        {...input}
        {...limits}
        id={id}
        type={type as "date"}
        aria-invalid={!isValid}
        aria-describedby={`${id}-why`}
      />
      <p id={`${id}-why`} class="refusal" aria-live="polite">
        {!isValid && refusal}
      </p>
    </div>
  );
}
