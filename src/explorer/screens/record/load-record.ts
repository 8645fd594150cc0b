import { type Endpoint, request } from "../../../client/index.ts";
import { language } from "../../api/endpoint.ts";
import {
  RecordAsOfDocument,
  type RecordAsOfQuery,
  RecordAtVersionDocument,
  RecordNowDocument,
  type RecordNowQuery,
} from "../../generated/graphql.ts";
import type { Moment } from "./moment.ts";

export function queryOf(id: string, { version, at }: Moment) {
  const operation = version ? RecordAtVersionDocument : at ? RecordAsOfDocument : RecordNowDocument;
  return { operation, variables: { id, version, at, language } };
}

/**
 * Null if there is no such record, and with no `content` if it had no version at that moment. The list of versions is
 * asked for apart, so that a plan without history still shows the record.
 */
export async function loadRecord(from: Endpoint, id: string, moment: Moment) {
  const { operation, variables } = queryOf(id, moment);
  const { node } = await request<RecordNowQuery | RecordAsOfQuery>(from, String(operation), variables);
  if (!node || !("past" in node || "version" in node)) return null;
  return {
    moment,
    subject: ["Subsidy", "Notice"].includes(node.__typename)
      ? node.__typename.toLowerCase()
      : id.slice(0, id.indexOf(":")),
    content: "past" in node ? node.past : node,
    related: "related" in node ? node.related : [],
  };
}

export type LoadedRecord = NonNullable<Awaited<ReturnType<typeof loadRecord>>>;
