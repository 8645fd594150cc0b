import "./saved.css";
import { useQuery } from "../../api/use-query.ts";
import { Empty, Loaded } from "../../components/notes.tsx";
import { PageHead } from "../../components/page-head.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { OneSavedSearchDocument, type SavedFragment } from "../../generated/graphql.ts";
import { type Address, linkTo } from "../../navigation/address.ts";
import { readerZone } from "../../navigation/days.ts";
import { asSearch, linkToSaved } from "./as-search.ts";
import { Links } from "./links.tsx";
import { Mail } from "./mail.tsx";
import { Manage } from "./manage.tsx";
import { Matches } from "./matches.tsx";
import { Results } from "./results.tsx";
import { SavedList } from "./saved-list.tsx";
import { Terms } from "./terms.tsx";

function Content({ address, saved }: { address: Address; saved: SavedFragment }) {
  const isResults = address.get("tab") === "results";
  const tabs = [
    { text: "What is new", href: linkTo({ tab: "" }, address), isCurrent: !isResults },
    { text: "All results", href: linkTo({ tab: "results" }, address), isCurrent: isResults },
  ];
  if (saved.isPaused)
    return (
      <Empty title="Paused by your plan">Your plan no longer covers this search. Its news is kept meanwhile.</Empty>
    );
  return (
    <div>
      <Tabs label="Saved search" tabs={tabs} />
      {isResults ? <Results saved={saved} /> : <Matches id={saved.id} />}
    </div>
  );
}

function OneSearch({ address, id }: { address: Address; id: string }) {
  const answer = useQuery(OneSavedSearchDocument, { id, timeZone: readerZone });
  const saved = answer.data?.savedSearch;
  const asked = saved && asSearch(saved);
  return (
    <>
      <PageHead
        title={saved?.name ?? "Saved search"}
        parent={{ text: "Saved searches", href: linkToSaved() }}
        lead={asked && <Terms {...asked} />}
      >
        {asked?.isExact && (
          <a class="aside-link" href={linkTo({}, asked.search.address)}>
            Open in search
          </a>
        )}
        {saved && <Manage saved={saved} />}
      </PageHead>
      <Loaded answer={answer}>
        {({ savedSearch, viewer }) =>
          savedSearch ? (
            <div class="saved">
              <Content address={address} saved={savedSearch} />
              <div class="deliveries">
                <Mail saved={savedSearch} canSend={viewer.canSendMail} />
                <Links {...savedSearch} />
              </div>
            </div>
          ) : (
            <Empty title="No such saved search">It was deleted, or it belongs to another key.</Empty>
          )
        }
      </Loaded>
    </>
  );
}

export function SavedScreen({ address }: { address: Address }) {
  const id = address.get("id");
  return id ? <OneSearch address={address} id={id} /> : <SavedList />;
}
