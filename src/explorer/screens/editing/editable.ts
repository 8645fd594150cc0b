import { type Endpoint, request } from "../../../client/index.ts";
import type { JsonObject } from "../../../records/document.ts";
import { currencyOf } from "../../components/amounts.ts";
import { EditableDocument } from "../../generated/graphql.ts";

/** A record as an admin edits it: its last document, and the edits that stand. */
export async function loadEditable(from: Endpoint, id: string, subject: string) {
  const { node } = await request(from, EditableDocument, { id });
  const last = node && "last" in node ? node.last.nodes[0] : undefined;
  return {
    id,
    subject,
    version: last?.version ?? 0,
    document: (last?.document ?? {}) as JsonObject,
    currency: currencyOf(last),
    corrections: (node && "corrections" in node && node.corrections) || [],
  };
}

export type Editable = Awaited<ReturnType<typeof loadEditable>>;
