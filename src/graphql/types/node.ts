import { type Feature, requireFeature } from "../../access/caller.ts";
import type { ItemKey } from "../../cache/items.ts";
import { invalid } from "../../errors.ts";
import { findEvent } from "../../feed/read/read.ts";
import { MAX_PAGE_SIZE } from "../../paging/page-size.ts";
import type { Builder } from "../builder.ts";
import type { Context } from "../context.ts";
import { inRange, RECORD_COST } from "../costs.ts";
import { EVENTS, givesItems, type ItemKind, type ItemList, VERSIONS } from "../items.ts";
import { findVisible, served } from "../metering.ts";
import { catalogOf } from "../tables/catalog.ts";
import { findPastRow, PAST_ROW_ID } from "../tables/row-versions.ts";
import { objectTypeName, versionTypeName } from "./type-names.ts";

/** A node that has been looked for. One version serves as a record and as a version, so its type is named beside it. */
interface Found extends ItemKey {
  name?: string;
  node: object | null;
}

const NODES: ItemKind<Found> = { nameOf: ({ name }) => name, load: (_, keys) => keys.map(({ node }) => node) };

const NOT_FOUND: Found = { recordId: "", size: 0, node: null };

const found = (__typename: string, name: unknown, item: ItemKey): Found => ({
  recordId: item.recordId,
  size: item.size,
  name: `${__typename} ${name}`,
  node: Object.assign(Object.create(item), { __typename }),
});

async function findChange(context: Context, seq: number): Promise<Found | null> {
  const { budget } = context;
  // Wrapped, so that the event is counted once: when it is whole.
  const { key } = await budget.load(async () => ({ key: await findEvent(context, seq) }));
  if (!key) return null;
  const [event] = await budget.load(() => EVENTS.load(context, [key], { remember: true }), key.size);
  return found("Change", seq, event as ItemKey);
}

const CHANGE_ID = /^change\/([1-9]\d{0,14})$/;
const VERSION_ID = /^version\/([1-9]\d{0,8})\/(.+)$/s;

/** By the form of the id, so that a refusal does not tell what exists. */
function checkId({ caller }: Context, id: string): void {
  const need = (feature: Feature, what: string) => requireFeature(caller, feature, `Fetching ${what} by its id`);
  if (CHANGE_ID.test(id)) need("change_feed", "an event");
  else if (VERSION_ID.test(id)) need("history", "a version");
  else need("search", "a record");
  if (PAST_ROW_ID.test(id)) need("as_of", "a row of the past");
}

async function findNode(builder: Builder, context: Context, id: string) {
  const [, seq] = CHANGE_ID.exec(id) ?? [];
  if (seq) return findChange(context, Number(seq));
  const [, at, rowId] = PAST_ROW_ID.exec(id) ?? [];
  if (at && rowId) {
    const row = await findPastRow(catalogOf(builder), context, at, rowId);
    return row && found(objectTypeName(builder, row.subject), `${at} ${VERSIONS.nameOf(row)}`, row);
  }
  const [, version, recordId = id] = VERSION_ID.exec(id) ?? [];
  const item = await findVisible(context, { recordId, version: version ? Number(version) : undefined });
  return (
    item &&
    found(version ? versionTypeName(builder, item) : objectTypeName(builder, item.subject), VERSIONS.nameOf(item), item)
  );
}

async function findNodes(builder: Builder, context: Context, ids: string[]): Promise<ItemList<Found>> {
  if (ids.length > MAX_PAGE_SIZE) throw invalid(`nodes takes at most ${MAX_PAGE_SIZE} ids; got ${ids.length}.`);
  for (const id of ids) checkId(context, id);
  const keys = await Promise.all(ids.map((id) => served(context, findNode(builder, context, id))));
  return { kind: NODES, keys: keys.map((key) => key ?? NOT_FOUND) };
}

export function defineNodes(builder: Builder): void {
  // The feature depends on each id, and is checked there.
  const policy = { feature: "none", parts: [] } as const;
  builder.queryFields((t) => ({
    node: t.field({
      type: builder.nodeInterfaceRef(),
      nullable: true,
      description: "A record, version or event by its id. Null if it is unknown or not served.",
      args: { id: t.arg.id({ required: true, description: "Its `id`." }) },
      ...policy,
      cost: RECORD_COST,
      ...givesItems(async (_: unknown, { id }: { id: string }, context) => ({
        list: await findNodes(builder, context, [id]),
        index: 0,
      })),
    }),
    nodes: t.field({
      type: [builder.nodeInterfaceRef()],
      nullable: { list: false, items: true },
      description: "As `node`, for several ids, in their order.",
      args: { ids: t.arg.idList({ required: true, description: `At most ${MAX_PAGE_SIZE}.` }) },
      ...policy,
      cost: 0,
      listSize: ({ ids }) => (Array.isArray(ids) ? inRange(ids.length) : 1),
      itemCost: RECORD_COST,
      ...givesItems(async (_: unknown, { ids }: { ids: string[] }, context) => ({
        list: await findNodes(builder, context, ids),
      })),
    }),
  }));
}
