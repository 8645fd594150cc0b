import type { Tidemark } from "../support/tidemark.ts";

const CORRECT = `mutation ($id: ID!, $set: JSON!, $pin: Boolean) {
  correctRecord(id: $id, set: $set, pin: $pin, reason: "checked") { version reason } }`;
const RELEASE = "mutation ($id: ID!, $fields: [String!]) { releaseCorrection(id: $id, fields: $fields) { version } }";

/** An editor of one record. */
export function editorOf(t: Tidemark, id = "test:a", subject = "subsidy") {
  return {
    correct: (set: unknown, pin?: boolean) => t.admin.query(CORRECT, { id, set, pin }),
    refusal: async (set: unknown) => (await t.admin.failure(CORRECT, { id, set })).message,
    release: (fields?: string[]) => t.admin.query(RELEASE, { id, fields }),
    update: (set: string) => t.sql(`UPDATE tidemark.${subject} SET ${set} WHERE id = $1`, [id]),
    document: async () =>
      (await t.sql(`SELECT tidemark.document(r) AS document FROM tidemark.${subject} r WHERE id = $1`, [id]))[0]
        ?.document,
    edits: async () =>
      (await t.admin.query(`{ r: ${subject}(id: "${id}") { corrections { field value sourceValue pinned } } }`)).r
        .corrections,
  };
}
