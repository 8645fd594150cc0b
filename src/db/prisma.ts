import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { PrismaClient } from "./generated/prisma/client.ts";
import { runStatement, type StatementLimits } from "./statement-time.ts";

/** Prisma for reads, on a pool's connections. It has no time limits of its own, so its statements get them here. */
export function prismaWithin(pool: pg.Pool, limits: StatementLimits): PrismaClient {
  // Prisma would replace the code of an error that it takes for the driver's, which it does by its severity.
  const query = (statement: pg.QueryConfig) =>
    runStatement(pool, statement, limits).catch((error) =>
      Promise.reject(Object.assign(error, { severity: undefined })),
    );
  // The adapter takes only a pool. This one never connects.
  return new PrismaClient({ adapter: new PrismaPg(Object.assign(new pg.Pool(), { query })) });
}
