import { Fragment, h, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { linkTo, useAddress } from "./address.ts";
import { FeedView } from "./feed-view.ts";
import { KeyDialog } from "./key-dialog.ts";
import { RecordView } from "./record-view.ts";
import { SearchView } from "./search-view.ts";
import { tags } from "./tags.ts";

const { a, header, img, main, nav } = tags;

function Explorer() {
  const address = useAddress();
  // A new key starts everything afresh.
  const [keyChanges, setKeyChanges] = useState(0);
  const id = address.get("record");
  const view = id ? `record ${id}` : address.get("view") === "feed" ? "feed" : "search";

  const shown = useRef(view);
  useEffect(() => {
    if (shown.current === view) return;
    shown.current = view;
    document.querySelector("main")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);

  return h(
    Fragment,
    null,
    a({ class: "skip", href: "#content" }, "Skip to content"),
    header(
      "",
      a({ class: "brand", href: "./" }, img({ src: "explorer/icon.svg", alt: "" }), "Tidemark"),
      nav(
        { "aria-label": "Views" },
        a({ href: "./", "aria-current": view === "search" }, "Search"),
        a({ href: linkTo({ view: "feed" }), "aria-current": view === "feed" }, "Changes"),
      ),
      h(KeyDialog, { key: keyChanges, onChange: () => setKeyChanges(keyChanges + 1) }),
    ),
    main(
      { key: `${keyChanges} ${view}`, id: "content", tabIndex: -1 },
      id ? h(RecordView, { id, address }) : h(view === "feed" ? FeedView : SearchView, { address }),
    ),
  );
}

render(h(Explorer, null), document.body);
