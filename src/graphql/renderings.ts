import { type GraphQLResolveInfo, getNamedType } from "graphql";
import { LRUCache } from "lru-cache";
import { hiddenSources } from "../feed/view.ts";
import { type Cache, newPrefix } from "../history/cache.ts";
import { filled, noShortcut, type Shortcut } from "../history/shortcut.ts";
import type { Version } from "../history/version.ts";
import { MAX_RECORD_BYTES } from "../records/fields.ts";
import { EncodedJson, encodeJson } from "../records/json-text.ts";
import type { Context } from "./context.ts";
import { type LastingItems, type LastingSelection, lastingItems, lastingRecord } from "./lasting.ts";

const MOST_BYTES = 16_000;
const OVERHEAD_BYTES = 200;

type Item = { size?: number; seq?: number; nonce?: string };

interface Page {
  nodes: object[];
  cursorOf(node: never, index: number): string;
}

/** The JSON that the resolvers made of an item for one selection. It stands in for the item from then on. */
export class Rendering {
  /** As in `EncodedJson`. */
  readonly bytes: string;
  readonly size: number;
  readonly seq: number | undefined;
  readonly nonce: string | undefined;

  constructor(bytes: string, { size = 0, seq, nonce }: Item) {
    this.bytes = bytes;
    this.size = size;
    this.seq = seq;
    this.nonce = nonce;
  }
}

/** Such an item, served alone, is not encoded early: the limit on a response makes room only for a document. */
const isLarge = (item: Item) => !(item instanceof Rendering) && (item.size ?? 0) > MAX_RECORD_BYTES;

const prefixes = new LRUCache<string, string>({ maxSize: 2_000_000, sizeCalculation: (_, key) => key.length + 100 });

/** A short prefix for each selection, with its variables and what its caller may not see. */
function prefixOf({ text, variables }: LastingSelection, context: Context, info: GraphQLResolveInfo): string {
  const hidden = hiddenSources(context).map((source) => [source, context.view.disabledAt[source]]);
  const values = variables.map((name) => info.variableValues[name]);
  const shape = values.length || hidden.length ? JSON.stringify([values, hidden]) + text : text;
  const known = prefixes.get(shape);
  if (known) return known;
  const prefix = newPrefix();
  prefixes.set(shape, prefix);
  return prefix;
}

function render(item: Item, result: unknown, name: string | undefined, cache: Cache): string {
  const bytes = encodeJson(result).toString("latin1");
  if (name && bytes.length <= MOST_BYTES) cache.set(name, new Rendering(bytes, item), bytes.length + OVERHEAD_BYTES);
  return bytes;
}

/** Cursors and GraphQL's names need no escapes. */
function inEdges(
  items: string[],
  edge: Required<LastingItems>["edge"],
  page: Page,
  info: GraphQLResolveInfo,
): string[] {
  const typeName = getNamedType(info.returnType).name.replace(/Connection$/, "Edge");
  return items.map((item, index) => {
    let fields = "";
    for (const { key, field } of edge) {
      const text = field === "cursor" ? page.cursorOf(page.nodes[index] as never, index) : typeName;
      fields += `${fields ? "," : ""}"${key}":${field === "node" ? item : `"${text}"`}`;
    }
    return `{${fields}}`;
  });
}

/**
 * Reads a page at the root of a query. Events and versions never change, so neither does what a lasting selection
 * makes of them: the resolvers see only the items that are new to it, and the others are put in after execution.
 */
export async function readRendered<Read extends Page>(
  context: Context,
  info: GraphQLResolveInfo,
  read: (shortcut: Shortcut) => Promise<Read>,
): Promise<Read> {
  const selection = context.db.settings.cacheBytes ? lastingItems(info) : null;
  if (!selection) return read(noShortcut);
  const { cache } = context.view;
  const prefix = prefixOf(selection, context, info);

  const names = new Map<object, string>();
  const page = await read(
    <Key, Loaded extends object>(...[keys, nameOf, load]: Parameters<typeof noShortcut<Key, Loaded>>) => {
      const fullName = (key: Key) => {
        const name = nameOf(key);
        return name === undefined ? "" : prefix + name;
      };
      const loadNamed = async (missing: Key[]) => {
        const items = await load(missing, { remember: false });
        for (const [index, item] of items.entries()) names.set(item, fullName(missing[index] as Key));
        return items;
      };
      return filled(keys, (key) => cache.get<Loaded>(fullName(key)), loadNamed);
    },
  );

  if (page.nodes.length === 1 && isLarge(page.nodes[0] as Item)) return page;
  if (!names.size && !page.nodes.some((item) => item instanceof Rendering)) return page;
  context.finishers.push((data) => {
    const result = data[info.path.key] as Record<string, unknown> | undefined;
    const results = result?.[selection.key];
    if (!result || !Array.isArray(results)) return;
    const { edge } = selection;
    const nodeKey = edge?.find(({ field }) => field === "node")?.key;
    let next = 0;
    const items = page.nodes.map((item) => {
      if (item instanceof Rendering) return item.bytes;
      const made = results[next++];
      return render(item, nodeKey ? made[nodeKey] : made, names.get(item), cache);
    });
    const listed = edge ? inEdges(items, edge, page, info) : items;
    // Joined with +, which copies nothing before the response's size has been checked.
    result[selection.key] = new EncodedJson(
      `[${listed.reduce((list, item) => (list ? `${list},${item}` : item), "")}]`,
    );
  });
  return page;
}

/** The same for a record at the root of a query. The resolvers get null in place of one that they have seen. */
export function unlessRendered(context: Context, info: GraphQLResolveInfo, last: Version): Version | null {
  const selection = context.db.settings.cacheBytes ? lastingRecord(info) : null;
  if (!selection || isLarge(last)) return last;
  const { cache } = context.view;
  const { key } = info.path;
  const name = last.version + prefixOf(selection, context, info) + last.recordId;
  const known = cache.get<Rendering>(name);
  context.finishers.push((data) => {
    if (known || data[key]) data[key] = new EncodedJson(known?.bytes ?? render(last, data[key], name, cache));
  });
  return known ? null : last;
}
