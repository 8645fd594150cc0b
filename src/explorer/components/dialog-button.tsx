import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  text: string;
  /** What it acts on, for a screen reader, where several have the same text. */
  about?: string;
  class?: string;
  children(close: () => void): ComponentChildren;
}

/** A button, and the dialog that it opens. */
export function DialogButton({ text, about, class: name, children }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={name} aria-label={about && `${text}: ${about}`} onClick={() => setOpen(true)}>
        {text}
      </button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}
