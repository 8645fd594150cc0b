import type { ComponentType } from "preact";
import { isAdmin, type Viewer } from "../key/viewer.ts";
import type { Address } from "../navigation/address.ts";
import { AdminScreen } from "./admin/admin-screen.tsx";
import { FeedScreen } from "./feed/feed-screen.tsx";
import { PeriodScreen } from "./period/period-screen.tsx";
import { RecordScreen } from "./record/record-screen.tsx";
import { SavedScreen } from "./saved/saved-screen.tsx";
import { SearchScreen } from "./search/search-screen.tsx";
import { TablesScreen } from "./tables/tables-screen.tsx";

interface Screen {
  /** Its address is `?view=…`. */
  view: string;
  Component: ComponentType<{ address: Address }>;
  /** Its link in the header, if it has one. */
  tab?: string;
  /** Whether the header offers it to this caller. By default it does. */
  isFor?(viewer: Viewer): boolean;
  /** The names in the address that make it another page, which starts afresh and at the top. */
  pageNames?: string[];
}

const SEARCH: Screen = { view: "", Component: SearchScreen, tab: "Search" };
const RECORD: Screen = { view: "record", Component: RecordScreen, pageNames: ["record"] };

/** In the order of the header. */
export const SCREENS: Screen[] = [
  SEARCH,
  { view: "saved", Component: SavedScreen, tab: "Saved", pageNames: ["id"] },
  { view: "feed", Component: FeedScreen, tab: "Changes" },
  { view: "period", Component: PeriodScreen, tab: "Compare", pageNames: ["table"] },
  {
    view: "tables",
    Component: TablesScreen,
    tab: "Tables",
    isFor: ({ hasTables }) => hasTables,
    pageNames: ["table", "row"],
  },
  { view: "admin", Component: AdminScreen, tab: "Admin", isFor: isAdmin },
  RECORD,
];

/** A record's address needs no `view`. */
export const screenAt = (address: Address) =>
  SCREENS.find(({ view }) => view === address.get("view")) ?? (address.get("record") ? RECORD : SEARCH);
