import type { Parameters } from "../db/sql.ts";

/** The SQL that reads history as it is stored, or as one tenant has it. Both have the same columns. */
export interface HistorySql {
  versions: string;
  spans: string;
  /** Gives the number of a record's version that was in force at an instant. */
  versionAt(id: string, instant: string): string;
}

export const STORED_HISTORY: HistorySql = {
  versions: "tidemark.version",
  spans: "tidemark.span",
  versionAt: (id, instant) => `tidemark.version_at(${id}, ${instant})`,
};

/** `tenant` is an expression for a tenant's key. */
export const tenantHistorySql = (tenant: string): HistorySql => ({
  versions: `(SELECT * FROM tidemark.tenant_history WHERE tenant = ${tenant})`,
  spans: `(SELECT * FROM tidemark.tenant_history_span WHERE tenant = ${tenant})`,
  versionAt: (id, instant) => `tidemark.tenant_version_at(${tenant}, ${id}, ${instant})`,
});

export const historySql = (tenant: string | undefined, parameters: Parameters) =>
  tenant === undefined ? STORED_HISTORY : tenantHistorySql(`${parameters.add(tenant)}::text`);
