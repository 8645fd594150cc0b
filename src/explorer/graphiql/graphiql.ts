// Runs on GraphiQL's page, before GraphiQL does.
import { storeTabs } from "./linked-tab.ts";
import { wrapFetch } from "./requests.ts";

window.fetch = wrapFetch(fetch);
storeTabs(JSON.parse(decodeURIComponent(document.currentScript?.dataset.tabs ?? "[]")));
