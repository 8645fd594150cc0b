import { readFile } from "node:fs/promises";
import { z } from "zod";
import { invalid, messageOf } from "../errors.ts";
import { graphOptions } from "../tables/options.ts";
import { accessOption } from "./access-option.ts";

const names = z.array(z.string()).optional();

export const tableOptions = {
  ignore: names,
  serve: names,
  dates: z.boolean().optional(),
  datesParent: names,
  key: names,
  public: z.boolean().optional(),
  everyRow: z.boolean().optional(),
  ...graphOptions,
  access: accessOption.optional(),
};

const optionsSchema = z.strictObject(tableOptions);

const configSchema = z.strictObject({ tables: z.record(z.string(), optionsSchema) });

/** How to track one table. What it leaves out stays as it was. */
export type Declaration = z.infer<typeof optionsSchema> & { table: string };

export async function readConfig(path: string): Promise<Declaration[]> {
  try {
    const { tables } = configSchema.parse(JSON.parse(new TextDecoder().decode(await readFile(path))));
    return Object.entries(tables).map(([table, options]) => ({ table, ...options }));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const cause = issue ? `${issue.path.join(".") || "top level"}: ${issue.message}` : messageOf(error);
    throw invalid(`Cannot use ${path} (${cause}). It should hold JSON such as {"tables": {"votes": {}}}.`);
  }
}
