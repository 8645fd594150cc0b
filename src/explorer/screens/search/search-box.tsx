import { useEffect } from "preact/hooks";
import { useTyping } from "../../components/typed-field.tsx";
import { change } from "../../navigation/address.ts";

export function SearchBox({ q, label }: { q: string; label: string }) {
  const { input, apply } = useTyping(q, (q) => change({ q }, { replace: true }));
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).closest("input:not([type=checkbox]), textarea, dialog"))
        return;
      event.preventDefault();
      input.ref.current?.focus();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);
  function submit(event: Event) {
    event.preventDefault();
    apply();
  }
  return (
    <search class="search-box">
      <form onSubmit={submit}>
        <input {...input} type="search" aria-label={label} placeholder='Words, a code or "a phrase"' />
        <kbd aria-hidden>/</kbd>
      </form>
    </search>
  );
}
