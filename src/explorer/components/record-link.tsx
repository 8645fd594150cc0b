import { removalText } from "../../records/wording.ts";
import { language } from "../api/endpoint.ts";
import { useQuery } from "../api/use-query.ts";
import { RecordTitleDocument, type RemovalFragment } from "../generated/graphql.ts";
import { linkTo } from "../navigation/address.ts";

export const UnknownRecord = ({ id }: { id: string }) => (
  <>
    {id} <span class="faint">(not in this catalogue)</span>
  </>
);

/** A record of which only the id is known. It becomes a link once the server has said that it serves the record. */
export function RecordLink({ id }: { id: string }) {
  const node = useQuery(RecordTitleDocument, { id, language }).data?.node;
  if (!node) return node === null ? <UnknownRecord id={id} /> : id;
  return <a href={linkTo({ record: id })}>{"title" in node ? node.title : id}</a>;
}

export const RemovalReason = ({ reason, canonicalId }: RemovalFragment) =>
  canonicalId ? (
    <>
      A duplicate of <RecordLink id={canonicalId} />
    </>
  ) : (
    removalText(reason)
  );
