import { useQuery } from "../../api/use-query.ts";
import { Empty, Loaded } from "../../components/notes.tsx";
import { PageHead } from "../../components/page-head.tsx";
import { numberText } from "../../format.ts";
import { type SavedFragment, SavedSearchesDocument } from "../../generated/graphql.ts";
import { asSearch, linkToSaved } from "./as-search.ts";
import { mailText } from "./mail.tsx";
import { Manage } from "./manage.tsx";
import { NoRoom } from "./no-room.tsx";
import { Terms } from "./terms.tsx";

const SavedCard = ({ saved, unseenCount }: { saved: SavedFragment; unseenCount: number }) => (
  <li class="card saved-card">
    <div>
      <h2>
        <a href={linkToSaved(saved.id)}>{saved.name}</a>
      </h2>
      <Terms {...asSearch(saved)} />
      {saved.mail && <p class="meta">{mailText(saved.mail)}</p>}
    </div>
    <div class="figures">
      {unseenCount ? (
        <span class="unread">{numberText(unseenCount)} unread</span>
      ) : (
        <span class={saved.isPaused ? "urgent" : "faint"}>
          {saved.isPaused ? "Paused by your plan" : "Nothing new"}
        </span>
      )}
      <div class="manage">
        <Manage saved={saved} class="link" />
      </div>
    </div>
  </li>
);

export function SavedList() {
  const answer = useQuery(SavedSearchesDocument, {});
  const { savedSearchLimit: limit, savedSearches = [] } = answer.data?.viewer ?? {};
  const lead = limit ? `${numberText(savedSearches.length)} of the ${numberText(limit)} in your plan` : undefined;
  return (
    <div class="narrow">
      <PageHead title="Saved searches" lead={lead} />
      <Loaded answer={answer}>
        {() =>
          savedSearches.length ? (
            <ol class="cards">
              {savedSearches.map((saved) => (
                <SavedCard key={saved.id} saved={saved} unseenCount={saved.unseenCount} />
              ))}
            </ol>
          ) : limit === 0 ? (
            <NoRoom limit={0} />
          ) : (
            <Empty title="No saved searches yet">
              <a href="./">Search</a> for what you follow, and choose “Save search”. What is new in it then waits here.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}
