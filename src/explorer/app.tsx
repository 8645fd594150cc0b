import { useLayoutEffect, useRef } from "preact/hooks";
import { request } from "../client/index.ts";
import { nameText } from "../records/wording.ts";
import { refusedKey } from "./api/endpoint.ts";
import { useAnswer } from "./api/use-query.ts";
import { Announcement } from "./components/announcement.tsx";
import { Loading, Problem } from "./components/notes.tsx";
import { Tabs } from "./components/tabs.tsx";
import { ViewerDocument } from "./generated/graphql.ts";
import { savedKey } from "./key/key.ts";
import { KeyButton } from "./key/key-dialog.tsx";
import { KeyPage } from "./key/key-page.tsx";
import { ViewerContext } from "./key/viewer.ts";
import { type Address, linkTo, useAddress } from "./navigation/address.ts";
import { readerZone } from "./navigation/days.ts";
import { restorePlace } from "./navigation/history-entry.ts";
import { SCREENS, screenAt } from "./screens/screens.ts";

/** Back returns to where the reader was. A new page starts at the top, and takes the focus. */
function usePlace(address: Address, page: string) {
  const shown = useRef(page);
  useLayoutEffect(() => {
    const isNewPage = shown.current !== page;
    shown.current = page;
    if (isNewPage) document.querySelector("main")?.focus({ preventScroll: true });
    if (!restorePlace() && isNewPage) scrollTo(0, 0);
  }, [address]);
}

export function App() {
  const address = useAddress();
  const screen = screenAt(address);
  const page = JSON.stringify([screen.view, screen.pageNames?.map((name) => address.getAll(name))]);
  const { data, error } = useAnswer((from) => request(from, ViewerDocument), "viewer");
  const isRefused = refusedKey.use() === savedKey();
  const viewer = isRefused || !data ? undefined : { ...data.viewer, hasTables: data.trackedTables.length > 0 };
  usePlace(address, page);

  const tabs = SCREENS.flatMap(({ view, tab, isFor }) =>
    tab && viewer && (isFor?.(viewer) ?? true)
      ? { text: tab, href: linkTo({ view }), isCurrent: view === screen.view }
      : [],
  );
  const waiting = (
    <>
      <h1 class="unseen">Tidemark</h1>
      {error ? <Problem error={error} /> : <Loading />}
    </>
  );
  return (
    <>
      <header>
        <a class="skip" href="#content">
          Skip to content
        </a>
        <a class="brand" href="./">
          <img src="explorer/icon.svg" alt="" />
          Tidemark
        </a>
        <Tabs class="views" label="Views" tabs={tabs} />
        {viewer && <KeyButton text={savedKey() ? `${nameText(viewer.plan)} key` : "Enter key"} />}
      </header>
      <main key={page} id="content" tabIndex={-1}>
        {viewer ? (
          <ViewerContext.Provider value={viewer}>
            <screen.Component address={address} />
          </ViewerContext.Provider>
        ) : isRefused ? (
          <KeyPage />
        ) : (
          waiting
        )}
      </main>
      <footer>
        <span>Times are in your zone, {readerZone.replaceAll("_", " ")}.</span>
        <a href="explorer/licenses.txt">Credits and licences</a>
        <Announcement />
      </footer>
    </>
  );
}
