import { createContextCache } from "@pothos/core";
import { type GraphQLSchema, isObjectType } from "graphql";
import type { TableModel } from "../tables/model.ts";
import { type Builder, createBuilder } from "./builder.ts";
import { withListsCounted } from "./metering.ts";
import { checkPolicies } from "./policy.ts";
import { setTables } from "./tables/model.ts";
import { defineTables } from "./tables/tables.ts";
import { defineTrackedTables } from "./tables/tracked-tables.ts";
import { defineCatalogueDiff } from "./types/catalogue-diff.ts";
import { changeType } from "./types/change.ts";
import { defineChanges } from "./types/changes.ts";
import { defineCorrections } from "./types/corrections.ts";
import { defineErasures } from "./types/erasure.ts";
import { defineKeys } from "./types/keys.ts";
import { defineListingStates } from "./types/listing-state.ts";
import { liveRecordType } from "./types/live-record.ts";
import { defineMutations } from "./types/mutations.ts";
import { defineNodes } from "./types/node.ts";
import { noticeTypes } from "./types/notice.ts";
import { defineReverts } from "./types/revert.ts";
import { rowTypes } from "./types/row.ts";
import { defineSavedSearches } from "./types/saved-searches.ts";
import { defineScalars } from "./types/scalars.ts";
import { defineSearches } from "./types/search.ts";
import { defineSearchMail } from "./types/search-mail.ts";
import { defineServedColumns } from "./types/served-columns.ts";
import { sourceType } from "./types/source.ts";
import { fundingType, ruleType, subsidyTypes } from "./types/subsidy.ts";
import { defineSync } from "./types/sync.ts";
import { versionType } from "./types/version.ts";
import { viewerType } from "./types/viewer.ts";
import { defineWebhooks } from "./types/webhooks.ts";

function defineTypes(builder: Builder) {
  for (const define of [
    defineScalars,
    defineChanges,
    defineMutations,
    defineErasures,
    defineKeys,
    defineReverts,
    defineNodes,
    defineSearches,
    defineSync,
    defineServedColumns,
    defineCatalogueDiff,
    defineListingStates,
    defineCorrections,
    defineTables,
    defineTrackedTables,
    defineSavedSearches,
    defineWebhooks,
    defineSearchMail,
  ]) {
    define(builder);
  }
  const [subsidy, notice, row] = [subsidyTypes(builder), noticeTypes(builder), rowTypes(builder)];
  return {
    Subsidy: subsidy.record,
    SubsidyVersion: subsidy.version,
    Notice: notice.record,
    NoticeVersion: notice.version,
    Row: row.record,
    RowVersion: row.version,
    LiveRecord: liveRecordType(builder),
    Version: versionType(builder),
    Funding: fundingType(builder),
    Rule: ruleType(builder),
    Change: changeType(builder),
    Source: sourceType(builder),
    Viewer: viewerType(builder),
  };
}

/** Adds an application's own types and fields. */
export type Extend = (builder: Builder, types: ReturnType<typeof defineTypes>) => void;

/** graphql-jit reads a property in line when its field has no resolver, and Pothos gives every field one. */
function withoutPlainResolvers(schema: GraphQLSchema): GraphQLSchema {
  for (const type of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    for (const field of Object.values(type.getFields())) {
      if (field.extensions.pothosExposedField === field.name) field.resolve = undefined;
    }
  }
  return schema;
}

interface SchemaOptions {
  extend?: Extend;
  /** Those that get types of their own. */
  tables?: TableModel;
}

const NOT_EXTENDED: Extend = () => {};

/** The names that tables must leave alone. Many types are defined only as a schema is built, so one is. */
const typeNamesWith = createContextCache((extend: Extend): string[] =>
  Object.keys(createSchema({ extend }).getTypeMap()),
);

export function createSchema({ extend, tables }: SchemaOptions = {}): GraphQLSchema {
  const builder = createBuilder();
  if (tables?.tables.size) setTables(builder, tables, typeNamesWith(extend ?? NOT_EXTENDED));
  const types = defineTypes(builder);
  extend?.(builder, types);
  const schema = builder.toSchema();
  checkPolicies(schema);
  return withListsCounted(withoutPlainResolvers(schema));
}
