import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { readMatchingLag } from "../../alerts/matching/lag.ts";
import { STATUSES } from "../../alerts/webhooks/progress.ts";
import { readWebhookStandings } from "../../alerts/webhooks/status.ts";
import { onlyRow, type Sql } from "../../db/sql.ts";
import { queueSql } from "../../feed/queue.ts";
import { versionSql } from "../../history/version.ts";
import { readFreshness } from "../../ingest/schedule/freshness.ts";
import { readStandings } from "../../tracking/standing.ts";
import type { Node } from "../node.ts";
import { addMailerMetrics, countLinkRequests, readMailMetrics } from "./mail-metrics.ts";

type Times = { source: string; imported: number | null; pulled: number | null; failed: number | null };

const SHARED_STATE = `SELECT
  (SELECT coalesce(sum(cardinality(versions)), 0)::float8 FROM ${queueSql("ALL")} queue) AS pending,
  (SELECT coalesce(date_part('epoch', clock_timestamp() - min(started_at)), 0)
   FROM (SELECT started_at FROM tidemark.waiting_note LIMIT 1000) notes) AS "inboxLag",
  coalesce((SELECT date_part('epoch', clock_timestamp() - coalesce(closing_soon_at, v.recorded_at))
    FROM ${queueSql(1)} queue, LATERAL ${versionSql("record_ids[1]", "versions[1]")} v ORDER BY id LIMIT 1), 0) AS lag,
  to_json(ARRAY(SELECT json_build_object('source', id, 'imported', date_part('epoch', last_import_at),
    'pulled', date_part('epoch', last_pull_at), 'failed', date_part('epoch', last_error_at))
    FROM tidemark.source)) AS sources
  FROM tidemark.feed`;

let processRegistry: Registry | undefined;

/** Memory, CPU and the event loop. Their collectors cannot be stopped, so a process starts them once. */
function processMetrics(): Registry {
  if (!processRegistry) {
    processRegistry = new Registry();
    collectDefaultMetrics({ register: processRegistry });
  }
  return processRegistry;
}

function gauge(registry: Registry, name: string, help: string, labelNames: string[] = []) {
  return new Gauge({ name: `tidemark_${name}`, help, labelNames, registers: [registry] });
}

function counter(registry: Registry, name: string, help: string, labelNames: string[] = []) {
  return new Counter({ name: `tidemark_${name}_total`, help, labelNames, registers: [registry] });
}

/** No label names a webhook, of which there can be thousands. */
async function readWebhooks(sql: Sql, registry: Registry): Promise<void> {
  const all = await readWebhookStandings(sql);
  const withStatus = (wanted: string) => all.filter(({ status }) => status === wanted);
  const count = gauge(registry, "webhooks", "Webhooks, by status.", ["status"]);
  for (const status of STATUSES) count.set({ status: status.toLowerCase() }, withStatus(status).length);
  gauge(registry, "webhook_lag_events", "Events that the slowest active webhook has yet to pass.").set(
    withStatus("ACTIVE").reduce((most, { backlog }) => Math.max(most, backlog), 0),
  );
}

function readDeliveries({ deliveries }: Node, registry: Registry): void {
  const { succeeded, failed, events } = deliveries.counts;
  gauge(registry, "webhook_sender", "1 while this node delivers the webhooks.").set(Number(deliveries.isSending));
  counter(registry, "webhook_events", "Events that this node delivered to webhooks.").inc(events);
  const attempts = counter(registry, "webhook_attempts", "This node's requests to webhooks.", ["outcome"]);
  for (const [outcome, count] of Object.entries({ succeeded, failed })) attempts.inc({ outcome }, count);
}

/** What the database says, which is the same on every node. */
async function readShared(sql: Sql, registry: Registry): Promise<void> {
  const state = await onlyRow(
    sql.query<{ pending: number; lag: number; inboxLag: number; sources: Times[] }>(SHARED_STATE),
  );
  const tables = await readStandings(sql);
  await readMailMetrics(sql, registry);
  const pulled = await readFreshness(sql);
  const matching = await readMatchingLag(sql);
  await readWebhooks(sql, registry);
  gauge(registry, "publisher_lag_seconds", "Age of the oldest version that awaits the publisher.").set(state.lag);
  gauge(registry, "publisher_pending_versions", "Versions that await the publisher.").set(state.pending);
  gauge(registry, "inbox_lag_seconds", "Age of the oldest writes to tracked tables that await their versions.").set(
    state.inboxLag,
  );
  gauge(registry, "saved_searches", "Saved searches of all owners.").set(matching.searches);
  gauge(registry, "matching_lag_events", "Events that have yet to be matched to saved searches.").set(matching.events);
  gauge(registry, "matching_lag_seconds", "Age of the oldest such event.").set(matching.seconds);
  const whole = gauge(registry, "tracked_table_whole", "1 while a tracked table's history is whole.", ["subject"]);
  for (const { subject, problem, isStale } of tables) whole.set({ subject }, Number(!problem && !isStale));
  const stale = gauge(registry, "source_stale", "1 while a source is late or has never been pulled.", ["source"]);
  for (const source of pulled) stale.set({ source: source.id }, Number(source.stale));
  for (const [time, name, help] of [
    ["imported", "import", "When a source's last listing was read."],
    ["pulled", "pull", "When a source's last pull succeeded."],
    ["failed", "error", "When a source's last pull failed."],
  ] as const) {
    const times = gauge(registry, `source_last_${name}_timestamp_seconds`, help, ["source"]);
    for (const source of state.sources) if (source[time] !== null) times.set({ source: source.source }, source[time]);
  }
}

function readOwn({ readStates, replica, published, alerts }: Node, sockets: number, registry: Registry): void {
  gauge(registry, "feed_head_seq", "The last event that this node knows of.").set(readStates.latest.head.seq);
  gauge(registry, "subscriber_lag_events", "Events that the slowest subscriber has yet to read.").set(
    readStates.watcherLag,
  );
  gauge(registry, "subscriptions", "Open subscriptions.").set(readStates.watcherCount);
  gauge(registry, "sockets", "Open WebSockets.").set(sockets);
  counter(registry, "published_events", "Events that this node's background publisher appended.").inc(published.events);
  const { written, waiters } = alerts.matching;
  counter(registry, "matches", "Matches of saved searches that this node wrote.").inc(written);
  gauge(registry, "match_subscriptions_waiting", "Readers of matches that have read all there is.").set(waiters.count);
  if (!replica) return;
  gauge(registry, "replica_in_use", "1 while the replica keeps up.").set(Number(replica.isInUse));
  const reads = counter(registry, "reads", "Read statements, by the server that answered.", ["server"]);
  for (const [server, count] of Object.entries(replica.answered)) reads.inc({ server }, count);
}

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly linkRequests = countLinkRequests();
  readonly #node: Node;
  readonly #process = processMetrics();
  readonly #latency = new Histogram({
    name: "tidemark_http_request_duration_seconds",
    help: "Time to answer a request to /graphql.",
    labelNames: ["status"],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
    registers: [],
  });

  constructor(node: Node) {
    this.#node = node;
  }

  observeRequest(status: number, ms: number): void {
    this.#latency.observe({ status }, ms / 1000);
  }

  /** Without the database, its figures are left out and not guessed. */
  async scrape(sockets: number): Promise<string> {
    const registry = Registry.merge([this.#process]);
    registry.registerMetric(this.#latency);
    registry.registerMetric(this.linkRequests);
    if (this.#node.news.mailer) addMailerMetrics(this.#node.news.mailer, registry);
    const isUp = await readShared(this.#node.db.background.within(2_000), registry).then(
      () => 1,
      () => 0,
    );
    gauge(registry, "database_up", "1 if the primary answered this scrape.").set(isUp);
    readOwn(this.#node, sockets, registry);
    readDeliveries(this.#node, registry);
    return registry.metrics();
  }
}
