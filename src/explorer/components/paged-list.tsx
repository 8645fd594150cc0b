import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Paged } from "../api/use-pages.ts";
import { Loading, Problem } from "./notes.tsx";

interface Props<Item> {
  list: Paged<Item>;
  class: string;
  /** Shown if there are no items. */
  empty: ComponentChildren;
  more?: string;
  /** Gives an `li` with a key. */
  children(item: Item, index: number): ComponentChildren;
}

/** The button for the next page. `holder` is the parent of the items. */
export function ShowMore({
  list,
  holder,
  text = "Show more",
}: {
  list: Paged<unknown>;
  holder: RefObject<HTMLElement | null>;
  text?: string;
}) {
  const { hasMore, isLoadingMore, error } = list;
  const lastBeforeMore = useRef<Element | null | undefined>(null);

  // The keyboard goes on from the first new item, and not from the button below them all.
  useLayoutEffect(() => {
    if (isLoadingMore) return;
    const next = lastBeforeMore.current?.nextElementSibling;
    next?.querySelector<HTMLElement>("a, input, button")?.focus({ preventScroll: true });
    lastBeforeMore.current = null;
  }, [isLoadingMore]);

  function showMore() {
    lastBeforeMore.current = holder.current?.lastElementChild;
    list.showMore();
  }

  return hasMore && !error ? (
    <div class="more">
      <button type="button" aria-disabled={isLoadingMore} onClick={showMore}>
        {text}
      </button>
    </div>
  ) : null;
}

/** A list with its loading, empty and error states, and a button for the next page. */
export function PagedList<Item>({ list, class: name, empty, more, children }: Props<Item>) {
  const { items, isStale, hasMore, error } = list;
  const element = useRef<HTMLOListElement>(null);
  if (error && !items) return <Problem error={error} />;
  if (!items || (isStale && !items.length)) return <Loading />;
  if (!items.length && !hasMore) return <>{empty}</>;
  return (
    <>
      <ol ref={element} class={name} aria-busy={isStale}>
        {items.map(children)}
      </ol>
      <Problem error={error} />
      <ShowMore list={list} holder={element} text={more} />
    </>
  );
}
