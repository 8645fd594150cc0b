import type { Link, Relation, TableColumn, TrackedTable } from "./model.ts";
import { camelCase, capitalized, type Names } from "./names.ts";

/** A foreign key between tracked tables whose columns are all served. */
export interface ForeignKey extends Link {
  table: TrackedTable;
  /** Whether at most one row refers to each row of the target. */
  isUnique: boolean;
  comment: string | null;
}

interface Unnamed {
  owner: TrackedTable;
  wanted: string[];
  relation: Omit<Relation, "name">;
}

/** `language_id` and `languageId` give `language`. */
function stemOf({ field }: TableColumn): string | undefined {
  const stem = /^(.+)(_id|_ID|(?<=[a-z0-9])I[dD])$/s.exec(field)?.[1];
  return stem && camelCase(stem);
}

const by = (columns: TableColumn[]) =>
  `By${columns.map((column) => capitalized(stemOf(column) ?? camelCase(column.field))).join("And")}`;

function bothWays({ table, from, target, to, isUnique, comment }: ForeignKey): Unnamed[] {
  const stem = from.length === 1 ? stemOf(from[0] as TableColumn) : undefined;
  const back = isUnique ? table.fieldName : `${table.fieldName}Collection`;
  return [
    {
      owner: table,
      wanted: [stem ?? target.fieldName, target.fieldName + by(from)],
      relation: { from, target, to, isList: false, comment },
    },
    {
      owner: target,
      wanted: [back, back + by(from)],
      relation: { from: to, target: table, to: from, isList: !isUnique, comment },
    },
  ];
}

/** Prisma keeps a many-to-many relation in a table such as `_PostToTag`, whose columns are A and B. */
function acrossJoinTable(table: TrackedTable, keys: ForeignKey[]): Unnamed[] {
  if (!/\."?_[^.]*$/.test(table.subject) || table.columns.map(({ field }) => field).join() !== "A,B") return [];
  const sides = table.columns.map((column) =>
    keys.find((key) => key.table === table && key.from.length === 1 && key.from[0] === column),
  );
  const [a, b] = sides;
  if (!a || !b) return [];
  const across = (near: ForeignKey, { from, target, to }: ForeignKey): Unnamed => {
    const name = `${target.fieldName}Collection`;
    const through = { from: near.to, target: table, to: near.from };
    return {
      owner: near.target,
      wanted: [name, `${name}By${table.typeName}`, `${name}By${table.typeName}${near.from[0]?.field}`],
      relation: { from, target, to, through, isList: true, comment: table.comment },
    };
  };
  return [across(a, b), across(b, a)];
}

/** Gives the tables their relations. `keys` are in the order of their tables, and then of their columns. */
export function addRelations(keys: ForeignKey[], fieldNames: Map<TrackedTable, Names>): void {
  const all = [...keys.flatMap(bothWays), ...[...fieldNames.keys()].flatMap((table) => acrossJoinTable(table, keys))];
  // A name must not tell that a private table has taken another.
  const isPrivate = ({ relation: { target, through } }: Unnamed) =>
    Number(!target.isPublic || through?.target.isPublic === false);
  for (const { owner, wanted, relation } of all.toSorted((a, b) => isPrivate(a) - isPrivate(b))) {
    const names = fieldNames.get(owner) as Names;
    const usual = names.take(...wanted);
    const { rename = {} } = owner.options;
    const isRenamed = Object.hasOwn(rename, usual) && !owner.columns.some(({ field }) => field === usual);
    owner.relations.push({ ...relation, name: isRenamed ? names.take(rename[usual] as string) : usual });
  }
}
