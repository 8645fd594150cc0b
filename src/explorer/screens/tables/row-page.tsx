import type { Operation } from "../../../client/index.ts";
import { useQuery } from "../../api/use-query.ts";
import { Empty, Loaded } from "../../components/notes.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { numberText } from "../../format.ts";
import { type Address, linkTo } from "../../navigation/address.ts";
import { RecordTools } from "../editing/record-tools.tsx";
import { History } from "../record/timeline.tsx";
import { Cell, cellText } from "./cell.tsx";
import { filterOf, readCondition } from "./conditions.ts";
import { type RowResult, rowQuery } from "./queries.ts";
import { Rows } from "./rows.tsx";
import {
  columnName,
  columnOf,
  linkToRow,
  ownKey,
  type Relation,
  type Row,
  recordIdOf,
  type Table,
  tableName,
} from "./table.ts";

interface Props {
  table: Table;
  tableOf(subject: string): Table;
  address: Address;
}

/** The table that it leads to, and by what, if another relation leads there too. */
function relationName({ table, tableOf }: Props, relation: Relation): string {
  const { target, isList, from, to, through } = relation;
  const name = tableName(target);
  if (!table.relations.some((other) => other !== relation && other.target === target)) return name;
  const columns = (isList ? to : from).flatMap((each) => columnOf(isList ? tableOf(target) : table, each) ?? []);
  return `${name}, by ${(through ? tableName(through) : columns.map(columnName).join(" and ")).toLowerCase()}`;
}

const NAMING = /^(title|name|label)$/i;

/** What a person would call a row: its title or name if it has one, or else its key. */
function rowName(table: Table, row: Row): string {
  const named = table.columns.filter(({ name }) => NAMING.test(name) && row[name]).slice(0, 1);
  const columns = named.length ? named : table.key.flatMap((name) => columnOf(table, name) ?? []);
  return columns.map((column) => cellText(row, column, 120)).join(", ");
}

function Values(props: Props & { row: Row }) {
  const { table, tableOf, address, row } = props;
  const referred = table.relations.filter(({ name, isList }) => !isList && row[name]);
  return (
    <article class="panel">
      <dl class="facts">
        {table.columns.map((column) => (
          <div key={column.name}>
            <dt>{columnName(column)}</dt>
            <dd class="description">
              <Cell table={table} row={row} column={column} address={address} longest={100_000} />
            </dd>
          </div>
        ))}
      </dl>
      {referred.length > 0 && (
        <>
          <h2>Belongs with</h2>
          <dl class="facts">
            {referred.map((relation) => {
              const [target, other] = [tableOf(relation.target), row[relation.name] as Row];
              return (
                <div key={relation.name}>
                  <dt>{relationName(props, relation)}</dt>
                  <dd>
                    <a href={linkToRow(other, ownKey(target), address)}>{rowName(target, other)}</a>
                  </dd>
                </div>
              );
            })}
          </dl>
        </>
      )}
    </article>
  );
}

function Related(props: Props & { row: Row; filter: object }) {
  const { table, tableOf, address, row, filter } = props;
  const lists = table.relations.filter(({ isList }) => isList);
  const relation = lists.find(({ name }) => name === address.get("relation")) ?? lists[0];
  if (!relation) return null;
  const tabs = lists.map((each) => ({
    text: `${relationName(props, each)} (${numberText((row[each.name] as { totalCount: number }).totalCount)})`,
    href: linkTo(each === relation ? {} : { relation: each.name, where: "", order: "" }, address),
    isCurrent: each === relation,
  }));
  return (
    <section class="related" aria-label="Related rows">
      <h2>Related rows</h2>
      <Tabs label="Relation" tabs={tabs} />
      <Rows
        key={relation.name}
        table={tableOf(relation.target)}
        address={address}
        parent={{ id: recordIdOf(row), table, filter, relation }}
      />
    </section>
  );
}

/** One row at an instant: its values, its relations both ways, and its history. */
export function RowPage(props: Props) {
  const { table, tableOf, address } = props;
  const at = address.get("at") ?? undefined;
  const conditions = address.getAll("row").map((written) => readCondition(table, written));
  // Without one of its conditions, the address would name some other row.
  const filter = conditions.every((each) => each.filter) ? filterOf(conditions) : { or: [] };
  const answer = useQuery(rowQuery(table, tableOf) as Operation<RowResult, object>, { at, row: filter });
  return (
    <Loaded answer={answer}>
      {({ tables }) => {
        const [row] = tables.one.nodes;
        if (!row)
          return (
            <Empty title="No such row">
              {at ? "It did not exist at that time." : "It was deleted, or never existed."}
            </Empty>
          );
        const id = recordIdOf(row);
        return (
          <div class="record">
            <div>
              {!at && <RecordTools id={id} subject={table.subject} isRemoved={false} />}
              <Values {...props} row={row} />
            </div>
            <History id={id} subject={table.subject} />
            <Related {...props} row={row} filter={filter} />
          </div>
        );
      }}
    </Loaded>
  );
}
