import { useEffect } from "preact/hooks";
import { createStore } from "../store.ts";
import { forgetValues, switchEntry } from "./history-entry.ts";

/** All that a screen shows follows from the query string, so any screen can be bookmarked or shared. */
export type Address = URLSearchParams;
/** An empty value takes the name out. */
export type AddressChanges = Record<string, string | string[]>;

const address = createStore<Address>(new URLSearchParams(location.search));
const readAddress = () => address.set(new URLSearchParams(location.search));

export const useAddress = address.use;

export function linkTo(changes: AddressChanges, from?: Address): string {
  const address = new URLSearchParams(from);
  for (const [name, values] of Object.entries(changes)) {
    address.delete(name);
    for (const value of [values].flat()) if (value) address.append(name, value);
  }
  return address.size ? `?${address}` : "./";
}

/** The address that a link from `linkTo` leads to. */
export const addressOf = (link: string): Address => new URL(link, location.href).searchParams;

/** Changes part of the present address. Typing replaces the history entry, so that Back does not retrace each letter. */
export const change = (changes: AddressChanges, options?: { replace: boolean }) =>
  go(linkTo(changes, address.get()), options);

export function go(url: string, { replace = false, link }: { replace?: boolean; link?: Element } = {}) {
  if (new URL(url, location.href).href === location.href) return;
  if (replace) {
    history.replaceState(history.state, "", url);
    forgetValues();
  } else {
    history.pushState(null, "", url);
    switchEntry(link);
  }
  readAddress();
}

addEventListener("popstate", () => {
  switchEntry();
  readAddress();
});

addEventListener("click", (event) => {
  const link = (event.target as Element).closest("a");
  const isPlain = !event.metaKey && !event.ctrlKey && !event.shiftKey && !event.altKey;
  if (!link || !isPlain || link.target || link.hash) return;
  if (link.origin !== location.origin || link.pathname !== location.pathname) return;
  event.preventDefault();
  go(link.href, { link });
  scrollTo(0, 0);
});

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Tidemark`;
  }, [title]);
}
