import { nameText } from "../../../records/wording.ts";
import type { TableFragment } from "../../generated/graphql.ts";
import { type Address, type AddressChanges, linkTo } from "../../navigation/address.ts";

export type Table = TableFragment;
export type Column = Table["columns"][number];
export type Relation = Table["relations"][number];

/** By the columns' names in GraphQL. */
export type Row = Record<string, unknown> & { id: string };

/** "Film actor" for `film_actor` and `"FilmActor"`. */
const inWords = (name: string) =>
  nameText(
    name
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .replace(/["_]+/g, " ")
      .trim() || name,
  );

/** Any schema but `public` is named. */
export const tableName = (subject: string) => inWords(subject.replace(/^public\./, "").replace(".", ": "));

export const columnName = ({ column }: Column) => inWords(column);

export const columnOf = ({ columns }: Table, name: string) => columns.find((column) => column.name === name);

/** A row of the past has its instant before that. */
export const recordIdOf = ({ id }: Row) => id.replace(/^at\/[^/]+\//, "");

/** Every link between tables keeps the instant. */
export const linkToTable = (table: string, address: Address, more?: AddressChanges) =>
  linkTo({ view: "tables", table, at: address.get("at") ?? "", ...more });

const textOf = (value: unknown) => (typeof value === "object" ? JSON.stringify(value) : String(value));

/** Leads to the row of `target` whose columns `to` have the values that `row` has in `from`. */
export const linkToRow = (row: Row, { target, from, to }: Pick<Relation, "target" | "from" | "to">, address: Address) =>
  linkToTable(target, address, { row: from.map((name, index) => `${to[index]}:eq:${textOf(row[name])}`) });

export const ownKey = ({ subject, key }: Table) => ({ target: subject, from: key, to: key });
