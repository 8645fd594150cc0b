import { assertValidSchema, type GraphQLSchema } from "graphql";
import { messageOf } from "../errors.ts";
import { partOf, type TableModel } from "../tables/model.ts";
import { createSchema, type Extend } from "./schema.ts";

/** The schema with every table that can be typed. It reports each of the others, and throws only if no table is to blame. */
export function createUsableSchema(
  { extend, tables }: { extend?: Extend; tables: TableModel },
  report: (problem: string) => void,
): GraphQLSchema {
  function build(subjects: string[]): GraphQLSchema {
    const options = { extend, tables: partOf(tables, ({ subject }) => subjects.includes(subject)) };
    const schema = createSchema(options);
    assertValidSchema(schema);
    return schema;
  }
  const usable: string[] = [];
  let schema: GraphQLSchema | undefined;
  // A build takes long, so a faulty table is found by halving.
  function add(subjects: string[]): void {
    try {
      schema = build([...usable, ...subjects]);
      usable.push(...subjects);
    } catch (error) {
      schema ??= build([]);
      const half = subjects.length >> 1;
      if (half) for (const part of [subjects.slice(0, half), subjects.slice(half)]) add(part);
      else report(`${subjects[0]} is left out of the typed schema: ${messageOf(error)}`);
    }
  }
  add([...tables.tables.keys()]);
  return schema as GraphQLSchema;
}
