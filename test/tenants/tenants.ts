import { onTestFinished } from "vitest";
import type { Declaration } from "../../src/tracking/declaration.ts";
import { type TrackOptions, track } from "../../src/tracking/track.ts";
import { apiAt, openTidemark, type Tidemark, type TidemarkOptions } from "../support/tidemark.ts";

const PREFIX = "claims.";

/** A key that `authenticate` below reads as these claims. */
const keyWith = (claims: object) => PREFIX + Buffer.from(JSON.stringify(claims)).toString("base64url");

export const authenticate: TidemarkOptions["authenticate"] = (request) => {
  const [, encoded] = request.headers.get("authorization")?.split(PREFIX) ?? [];
  if (!encoded) return null;
  return {
    id: encoded.slice(-200),
    plan: "unlimited",
    claims: JSON.parse(Buffer.from(encoded, "base64url").toString()),
  };
};

export const DOC = "CREATE TABLE doc (id int PRIMARY KEY, tenant_id text, title text, stars int)";
export const ACCESS = { tenant_id: "claims.tenant" };
export const doc = { table: "doc", public: true, access: ACCESS };
export const subjects = ["public.doc"];

export const EVENT = `type subjectId version changes { field before after } removal { reason version }
  snapshot { version document }`;

/** Adds ways to call a server with claims, and to track tables. */
export function withTenants(t: Tidemark) {
  const withClaims = (claims: object) => ({ ...apiAt(t.url, keyWith(claims)), key: keyWith(claims) });
  return {
    ...t,
    withClaims,
    as: (tenant: unknown) => withClaims({ tenant }),
    track: (declaration: Declaration, options?: TrackOptions) => track(t.db, [declaration], options).finally(t.reload),
  };
}

/** A server whose callers bring claims, on a database with this schema. The caller closes it. */
export async function openTenants(schema: string, declarations: Declaration[], options?: TidemarkOptions) {
  const t = withTenants(await openTidemark({ authenticate, ...options }));
  await t.sql(`INSERT INTO tidemark.plan (name, features) VALUES ('unlimited', '{search,change_feed,history,as_of}');
    ${schema}`);
  await track(t.db, declarations);
  await t.reload();
  return t;
}

/** As `openTenants`, closed when the current test ends. */
export async function startTenants(schema = DOC, declarations: Declaration[] = [doc], options?: TidemarkOptions) {
  const t = await openTenants(schema, declarations, options);
  onTestFinished(t.close);
  return t;
}

export type Tenants = Awaited<ReturnType<typeof openTenants>>;
export type Api = ReturnType<typeof apiAt>;

/** A copy that is kept through `sync`, as a mirror would. Each call makes one pass, and gives its entries. */
export function copyFor(api: Api, variables: { where?: object; first?: number; subject?: string } = {}) {
  const rows = new Map<string, any>();
  let after: string | undefined;
  async function pass() {
    const entries = [];
    for (;;) {
      const { sync } = await api.query(
        `query ($subject: String! = "public.doc", $where: JSON, $first: Int, $after: String) {
          sync(subject: $subject, where: $where, first: $first, after: $after) { digest pageInfo { hasNextPage endCursor }
            nodes { ... on Version { subjectId version document } ... on Tombstone { subjectId version reason } } } }`,
        { ...variables, after },
      );
      entries.push(...sync.nodes);
      for (const { subjectId, document } of sync.nodes) {
        if (document) rows.set(subjectId, document);
        else rows.delete(subjectId);
      }
      after = sync.pageInfo.endCursor;
      if (!sync.pageInfo.hasNextPage) return { entries, digest: sync.digest as string };
    }
  }
  return { rows, pass };
}
