import { fieldLabel, timeText } from "../../../records/wording.ts";
import { usePages } from "../../api/use-pages.ts";
import { Empty } from "../../components/notes.tsx";
import { PagedList } from "../../components/paged-list.tsx";
import { numberText } from "../../format.ts";
import { ErasureLogDocument, type ErasureLogQuery } from "../../generated/graphql.ts";
import { type State, StatePanel } from "./state-panel.tsx";

type Erasure = ErasureLogQuery["erasures"]["nodes"][number];

function stateOf({ finished, liftedAt, stillInTable }: Erasure): State {
  if (!finished) return ["Under way", "warm"];
  if (liftedAt) return ["Lifted", ""];
  return stillInTable ? ["Still in its table", "warm"] : ["Erased", "good"];
}

const factsOf = ({ subject, fields, versions, erasedAt, actor, reason }: Erasure) => ({
  What: fields?.map((field) => fieldLabel(field, subject)).join(", ") ?? "The whole record",
  Versions: numberText(versions),
  When: timeText(erasedAt),
  By: actor,
  Reason: reason,
});

export function Erasures() {
  const list = usePages(ErasureLogDocument, {}, ({ erasures }) => erasures);
  const empty = <Empty title="Nothing has been erased">To erase a record or its fields, open the record.</Empty>;
  return (
    <PagedList list={list} class="cards" empty={empty}>
      {(erasure) => (
        <StatePanel
          key={erasure.id}
          title={erasure.subjectId ?? `Every record of ${erasure.subject}`}
          state={stateOf(erasure)}
          facts={factsOf(erasure)}
        />
      )}
    </PagedList>
  );
}
