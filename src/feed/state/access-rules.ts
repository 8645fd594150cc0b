import { onlyRow, type Reader } from "../../db/sql.ts";
import {
  type Claims,
  type DeclaredAccess,
  isDeclared,
  type RowAccess,
  type Tenant,
  tenantFor,
} from "../../history/row-access.ts";

/** Changes with any rule. Null if there is none. */
export const ACCESS_STAMP_SQL = "(SELECT count(*) || ' ' || sum(xmin::text::bigint) FROM tidemark.row_access)";

const RULES = `SELECT ${ACCESS_STAMP_SQL} AS stamp, json_agg(json_build_array(subject, json_build_object(
    'columns', columns, 'salt', salt,
    'status', CASE WHEN problem IS NOT NULL THEN 'broken' WHEN last_record_id IS NULL THEN 'ready' ELSE 'preparing' END))) AS rules
  FROM tidemark.row_access`;

const NOT_STORED: RowAccess = { columns: [], salt: "", status: "broken" };

/** The `access` rules of tracked tables at one time. */
export class AccessRules {
  readonly stamp: string | null;
  readonly bySubject: ReadonlyMap<string, RowAccess>;
  readonly subjects: string[];
  readonly #preparing: [string, RowAccess][];
  readonly #declared: ReadonlyMap<string, DeclaredAccess>;
  readonly #tenants = new WeakMap<Claims, Map<string, Tenant | null>>();

  /** A table whose rule in the node's config is not the stored one gives no tenant anything. */
  constructor(
    declared: ReadonlyMap<string, DeclaredAccess>,
    stamp: string | null = null,
    stored: [string, RowAccess][] = [],
  ) {
    const rules = new Map(stored);
    for (const [subject, access] of declared) {
      const rule = rules.get(subject);
      if (!rule || !isDeclared(rule, access)) rules.set(subject, NOT_STORED);
    }
    this.stamp = stamp;
    this.bySubject = rules;
    this.subjects = [...rules.keys()];
    this.#preparing = [...rules].filter(([, { status }]) => status === "preparing");
    this.#declared = declared;
  }

  /** The rules as they are now. */
  async reread(db: Reader): Promise<AccessRules> {
    const { stamp, rules } = await onlyRow(
      db.lookup<{ stamp: string | null; rules: [string, RowAccess][] | null }>(RULES),
    );
    return new AccessRules(this.#declared, stamp, rules ?? []);
  }

  /** A wanted table of which these claims will get rows, once its history is assigned to tenants. */
  awaitedBy(claims: Claims, isWanted: (subject: string) => boolean): string | undefined {
    return this.#preparing.find(([subject, rule]) => isWanted(subject) && tenantFor(rule, claims))?.[0];
  }

  /** Undefined for a subject without a rule. */
  tenantOf(subject: string, claims: Claims): Tenant | null | undefined {
    const rule = this.bySubject.get(subject);
    if (!rule) return undefined;
    const known = this.#tenants.get(claims) ?? new Map<string, Tenant | null>();
    if (!known.has(subject))
      this.#tenants.set(claims, known.set(subject, rule.status === "ready" ? tenantFor(rule, claims) : null));
    return known.get(subject);
  }
}
