import pg from "pg";
import type { Column, Table } from "./table.ts";
import type { DateRole, Layout } from "./tracking.ts";

const { escapeIdentifier: identifier, escapeLiteral: literal } = pg;

/** All that goes into a table's two trigger functions. */
export interface Compiled {
  id: number;
  subject: string;
  table: Table;
  layout: Layout;
  columns: Column[];
}

/** The statements that append versions: from the table, or from the statement's rows as it wrote them. */
export type Versioning = Record<"anyRows" | "changedRows" | "anyAsWritten" | "changedAsWritten", string>;

/** Postgres works these out when it plans them, and again after any change of the table. */
function guards({ id, table, layout }: Compiled) {
  const tracked = `tidemark.tracked_table(${id})`;
  const isOwn = `${table.kind === "p" ? "pg_partition_root(TG_RELID)" : "TG_RELID::regclass"} = ${tracked}`;
  return {
    fits: `${isOwn} AND tidemark.shape(${id}, ${tracked}) = '${layout.shape}'`,
    presentLayout: `CASE WHEN ${isOwn} THEN tidemark.layout_of(${id}, ${tracked}) END`,
  };
}

function dateCode({ layout, columns }: Compiled, role: DateRole) {
  const column = columns.find(({ name }) => name === layout[role]);
  const name = identifier(column?.name ?? role);
  const zone = column?.kind === "timestamp" ? " AT TIME ZONE 'UTC'" : "";
  const roundingMs = Math.max(10 ** (3 - (column?.precision ?? 3)) / 2 - 1, 0);
  return {
    old: `OLD.${name}${zone}`,
    next: (previous: string) => `tidemark.next_date(${previous}, '${roundingMs} ms')`,
    set: (instant: string) => (column ? `NEW.${name} := ${instant}${zone};` : ""),
    keep: column ? `NEW.${name} := OLD.${name};` : "",
  };
}

/** Before each row: sets its dates, and removes the record of a key that it gives up. */
export function datesCode(compiled: Compiled): string {
  const { id, subject, layout } = compiled;
  const { fits, presentLayout } = guards(compiled);
  const [created, updated] = [dateCode(compiled, "created_at"), dateCode(compiled, "updated_at")];
  const createdOnInsert = `coalesce(dates[1], ${created.next("NULL")})`;
  const updatedOnInsert = `coalesce(dates[2], ${updated.next("dates[3]")})`;
  const mayReturn = "current_setting('tidemark.deleted', true) = 'on'";
  const redating = `current_setting('tidemark.redating', true) = '${id}'`;
  const remove = (oldId: string) =>
    `PERFORM tidemark.append_versions(${literal(subject)}, ARRAY[(${oldId}, NULL, NULL)::tidemark.touched]);`;
  return `
DECLARE
  dates timestamptz[];
BEGIN
  IF ${fits} THEN
    IF TG_OP = 'INSERT' THEN
      IF ${mayReturn} THEN dates := ${layout.dates_on_insert}; END IF;
      ${created.set(createdOnInsert)}
      ${updated.set(updatedOnInsert)}
      RETURN NEW;
    END IF;
    IF pg_trigger_depth() > 1 THEN PERFORM set_config('tidemark.cascaded', 'on', true); END IF;
    ${created.keep}
    IF ${layout.changed} OR ${redating} THEN
      ${updated.set(updated.next(updated.old))}
      IF ${layout.rekeyed} THEN ${remove(layout.old_id)} END IF;
    ELSE
      ${updated.keep}
    END IF;
    RETURN NEW;
  END IF;

  -- The table has been altered.
  DECLARE
    layout tidemark.layout := ${presentLayout};
    both_rows text := ' FROM (SELECT ($1).*) new, (SELECT ($2).*) old';
    changed boolean;
    given_up text;
  BEGIN
    IF layout.subject IS NULL THEN
      RETURN NEW;
    ELSIF TG_OP = 'INSERT' THEN
      IF ${mayReturn} THEN EXECUTE 'SELECT ' || layout.dates_on_insert || both_rows INTO dates USING NEW, NEW; END IF;
      dates := ARRAY[${createdOnInsert}, ${updatedOnInsert}];
    ELSE
      EXECUTE format('SELECT %s, %s, CASE WHEN %s THEN %s END', layout.old_dates, layout.changed, layout.rekeyed, layout.old_id)
        || both_rows INTO dates, changed, given_up USING NEW, OLD;
      IF changed OR ${redating} THEN
        dates[2] := ${updated.next("dates[2]")};
        IF given_up IS NOT NULL THEN ${remove("given_up")} END IF;
      END IF;
    END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(
      coalesce(layout.created_at, ''), tidemark.spell_time(dates[1] AT TIME ZONE 'UTC'),
      coalesce(layout.updated_at, ''), tidemark.spell_time(dates[2] AT TIME ZONE 'UTC')));
  END;
END`;
}

/** After each statement, or each row of a partition that has no triggers of its own yet: appends versions. */
export function versionsCode(compiled: Compiled, versioning: Versioning): string {
  const { fits, presentLayout } = guards(compiled);
  return `
BEGIN
  IF TG_OP = 'DELETE' THEN PERFORM set_config('tidemark.deleted', 'on', true); END IF;
  IF TG_LEVEL = 'STATEMENT' AND TG_OP <> 'TRUNCATE' AND ${fits} THEN
    ${compiled.layout.has_parents ? "PERFORM set_config('tidemark.links', 'on', true);" : ""}
    -- A transaction's first write has no need to read the table again, unless a cascade followed it.
    IF TG_OP <> 'DELETE' AND tidemark.setting('wrote') IS NULL AND tidemark.setting('cascaded') IS NULL
        AND current_setting('transaction_isolation') = 'read committed' THEN
      IF TG_OP = 'UPDATE' THEN${versioning.changedAsWritten}
      ELSE${versioning.anyAsWritten}
      END IF;
    ELSIF TG_OP = 'UPDATE' THEN${versioning.changedRows}
    ELSE${versioning.anyRows}
    END IF;
    RETURN NULL;
  END IF;

  DECLARE
    layout tidemark.layout := ${presentLayout};
    batch tidemark.touched[];
  BEGIN
    IF layout.subject IS NULL THEN
      RETURN NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
      RAISE 'TRUNCATE on %.% is refused: it would leave no history; use DELETE', TG_TABLE_SCHEMA, TG_TABLE_NAME
        USING ERRCODE = 'restrict_violation';
    ELSIF layout.obstacle IS NOT NULL THEN
      RAISE WARNING 'Tidemark keeps no versions of % while %.', layout.subject, layout.obstacle;
      RETURN NULL;
    END IF;
    FOR batch IN EXECUTE
      CASE TG_LEVEL WHEN 'ROW' THEN 'WITH written AS (SELECT ($1).*) ' ELSE '' END
        || tidemark.in_batches(CASE TG_OP WHEN 'UPDATE' THEN tidemark.only_changed(layout.touched, layout.was_changed) ELSE layout.touched END)
      USING CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END
    LOOP
      PERFORM tidemark.append_versions(layout.subject, batch);
    END LOOP;
    RETURN NULL;
  END;
END`;
}
