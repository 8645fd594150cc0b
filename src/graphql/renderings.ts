import type { GraphQLResolveInfo } from "graphql";
import { LRUCache } from "lru-cache";
import { hiddenSources } from "../feed/view.ts";
import type { Cache } from "../history/cache.ts";
import { filled, noShortcut, type Shortcut } from "../history/shortcut.ts";
import { JsonText, stringifyJson } from "../records/json-text.ts";
import type { Context } from "./context.ts";
import { lastingSelection } from "./lasting.ts";

const MOST_CHARACTERS = 16_000;
const OVERHEAD_BYTES = 200;

type Item = { size?: number; seq?: number; nonce?: string };

/** The JSON that the resolvers made of an item for one selection. It stands in for the item in later pages. */
export class Rendering {
  readonly json: string;
  readonly size: number;
  readonly seq: number | undefined;
  readonly nonce: string | undefined;

  constructor(json: string, { size = 0, seq, nonce }: Item) {
    this.json = json;
    this.size = size;
    this.seq = seq;
    this.nonce = nonce;
  }
}

/** A short prefix for each selection, with its variables and what its caller may not see. */
const prefixes = new LRUCache<string, string>({ maxSize: 2_000_000, sizeCalculation: (_, key) => key.length + 100 });
let prefixCount = 0;

function joined(items: object[], results: unknown[], names: Map<object, string>, cache: Cache): JsonText {
  let next = 0;
  // Joined with +, which copies nothing before the response's size has been checked.
  let list = "";
  for (const item of items) {
    const json = item instanceof Rendering ? item.json : stringifyJson(results[next++]);
    const name = names.get(item);
    if (name && json.length <= MOST_CHARACTERS) {
      cache.set(name, new Rendering(json, item), { size: json.length + OVERHEAD_BYTES });
    }
    list += list ? `,${json}` : json;
  }
  return new JsonText(`[${list}]`);
}

/**
 * Reads a page at the root of a query. Events and versions never change, so neither does what a lasting selection
 * makes of them: the resolvers see only the items that are new to it, and the others are put in after execution.
 */
export async function readRendered<Page extends { nodes: object[] }>(
  context: Context,
  info: GraphQLResolveInfo,
  read: (shortcut: Shortcut) => Promise<Page>,
): Promise<Page> {
  const selection = context.db.settings.cacheBytes ? lastingSelection(info) : null;
  if (!selection) return read(noShortcut);
  const { cache } = context.view;
  const values = selection.variables.map((name) => info.variableValues[name]);
  const shape = JSON.stringify([values, hiddenSources(context)]) + selection.text;
  const prefix = prefixes.get(shape) ?? `#${(++prefixCount).toString(36)} `;
  prefixes.set(shape, prefix);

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
      return filled(keys, (key) => cache.get(fullName(key)) as Loaded | undefined, loadNamed);
    },
  );

  context.finishers.push((data) => {
    const result = data[info.path.key] as Record<string, unknown> | undefined;
    const results = result?.[selection.key];
    if (result && Array.isArray(results)) result[selection.key] = joined(page.nodes, results, names, cache);
  });
  return page;
}
