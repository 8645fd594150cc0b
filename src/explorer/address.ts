import { useEffect, useState } from "preact/hooks";

/** All that a view shows follows from the query string, so any view can be bookmarked or shared. */
export type Address = URLSearchParams;

export function linkTo(changes: Record<string, string | string[]>, from?: Address): string {
  const address = new URLSearchParams(from);
  for (const [name, values] of Object.entries(changes)) {
    address.delete(name);
    for (const value of [values].flat()) if (value) address.append(name, value);
  }
  return address.size ? `?${address}` : "./";
}

/** Changes part of the present address. Typing replaces the history entry, so that Back does not retrace each letter. */
export function change(changes: Record<string, string | string[]>, { replace = false } = {}) {
  go(linkTo(changes, new URLSearchParams(location.search)), replace);
}

function go(url: string, replace: boolean) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

function followLink(event: MouseEvent) {
  const link = (event.target as Element).closest("a");
  const isPlain = !event.metaKey && !event.ctrlKey && !event.shiftKey && !event.altKey;
  if (!link || !isPlain || link.target || link.hash) return;
  event.preventDefault();
  go(link.href, false);
}

export function useAddress(): Address {
  const [search, setSearch] = useState(location.search);
  useEffect(() => {
    const listening = new AbortController();
    addEventListener("popstate", () => setSearch(location.search), listening);
    addEventListener("click", followLink, listening);
    return () => listening.abort();
  }, []);
  return new URLSearchParams(search);
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Tidemark`;
  }, [title]);
}
