import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Form, type FormProps } from "./form.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** Modal for as long as it is drawn. The browser keeps the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  // The browser reports a closing later, when this dialog may be gone and its successor open.
  const onClosed = () => dialog.current?.isConnected && onClose();
  return (
    <dialog ref={dialog} aria-labelledby={heading} onCancel={onClose} onClose={onClosed}>
      <h2 id={heading}>{title}</h2>
      {children}
    </dialog>
  );
}

export const CancelButton = ({ onClick }: { onClick(): void }) => (
  <button type="button" onClick={onClick}>
    Cancel
  </button>
);

/** A form or a confirmation. It closes once `onSubmit` has succeeded, and Cancel aborts that. */
export const FormDialog = ({ title, onClose, onSubmit, extra, ...form }: DialogProps & FormProps) => (
  <Dialog title={title} onClose={onClose}>
    <Form
      {...form}
      onSubmit={(...given) => onSubmit(...given).then(onClose)}
      extra={
        <>
          {extra}
          <CancelButton onClick={onClose} />
        </>
      }
    />
  </Dialog>
);
