import { ownVersionSql, tenantOf, type Visibility, visibleSubjects } from "../../feed/state/read-state.ts";
import type { TrackedTable } from "../../tables/model.ts";
import type { RowAccess } from "../../tables/source.ts";
import { notServed } from "./catalog.ts";

export const canSeeTable = (visibility: Visibility, { subject, isPublic }: TrackedTable) =>
  visibility.isAdmin || (isPublic && visibleSubjects(visibility).includes(subject));

export const rowAccessOf = (visibility: Visibility): RowAccess => ({
  valuesOf(table) {
    if (!canSeeTable(visibility, table)) notServed();
    const tenant = tenantOf(visibility, table.subject);
    return tenant ? tenant.values : tenant;
  },
  ownVersion: ({ subject }, alias, parameters) => ownVersionSql(visibility, subject, alias, parameters),
});
