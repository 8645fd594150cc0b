import type { Plugin } from "graphql-yoga";
import type { Logger } from "pino";
import { type Access, checkAnonymousPlan, startAccess } from "../access/access.ts";
import type { Authenticate } from "../access/authenticator.ts";
import { checkTokenSettings } from "../access/tokens.ts";
import { TRUST_MS } from "../access/ttl-loader.ts";
import { type Alerts, startAlerts } from "../alerts/alerts.ts";
import { MATCHES_CHANNEL } from "../alerts/matching/matching.ts";
import { type News, startNews } from "../alerts/news/news.ts";
import { checkNewsSettings } from "../alerts/news/settings.ts";
import { AddressPolicy } from "../alerts/webhooks/addresses.ts";
import { Deliveries, WEBHOOKS_CHANNEL } from "../alerts/webhooks/deliveries.ts";
import type { Database } from "../db/database.ts";
import { listen } from "../db/listener.ts";
import { Executor } from "../execution/executor.ts";
import { type SchemaOptions, SchemaTracker } from "../execution/schema-tracker.ts";
import { FEED_CHANNEL, type Publication } from "../feed/publish/publish.ts";
import { PENDING_CHANNEL, POLL_MS, startPublisher } from "../feed/publish/publisher.ts";
import { hasTables } from "../feed/state/read-state.ts";
import { ReplicaReader } from "../feed/state/replica.ts";
import { ReadStateTracker } from "../feed/state/tracker.ts";
import { startClock } from "../ingest/clock.ts";
import type { SourceOptions } from "../ingest/schedule/options.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { startIndexer } from "../search/index/indexer.ts";
import { startReconciler } from "../tracking/reconcile.ts";
import { adoptDeclaredAccess } from "../tracking/row-access.ts";
import type { Config } from "./config.ts";
import { Health } from "./ops/health.ts";
import { failureLog } from "./ops/log.ts";
import { OriginPolicy } from "./origin-policy.ts";
import { ownerApiOf } from "./owner-api.ts";
import { Sessions } from "./sessions.ts";

/** All of a server but its transports. It keeps nothing that the database does not have. */
export interface Node {
  db: Database;
  log: Logger;
  readStates: ReadStateTracker;
  access: Access;
  alerts: Alerts;
  deliveries: Deliveries;
  news: News;
  sessions: Sessions;
  origins: OriginPolicy;
  executor: Executor;
  /** The application's own, for Yoga. */
  plugins: Plugin[];
  health: Health;
  replica: ReplicaReader | undefined;
  published: { events: number };
  stop(): Promise<void>;
}

export interface NodeOptions extends SchemaOptions {
  clock?: boolean;
  /** Whether it runs inside an application's own server. */
  isMounted?: boolean;
  authenticate?: Authenticate;
  plugins?: Plugin[];
  sources?: Record<string, SourceOptions>;
  tables?: Config["tables"];
}

/** A migration fires no trigger, so nodes look for one. */
const SCHEMA_POLL_MS = 1_000;

/** Keeps the read states fresh, which also shows first whether the database is there. */
function startReader(db: Database, readStates: ReadStateTracker, log: Logger): PollingLoop {
  let report: ((error: unknown) => void) | undefined;
  const read = async () => {
    await readStates.current();
    if (report) log.info("the database answers again");
    report = undefined;
    return POLL_MS;
  };
  return new PollingLoop(read, (error) => {
    report ??= failureLog(log, "the feed reader failed and will try again");
    report(error);
    db.dropIdle();
  });
}

export async function startNode(db: Database, log: Logger, options: NodeOptions = {}): Promise<Node> {
  const { clock = true, isMounted, authenticate, plugins = [], sources } = options;
  const { replicaUrl, cacheBytes } = db.settings;
  const failed = (job: string) => failureLog(log, `the ${job} failed and will try again`);
  const origins = new OriginPolicy(db.settings, isMounted);
  const addresses = new AddressPolicy(db.settings.webhookAllow);
  checkTokenSettings(db.settings);
  checkNewsSettings(db.settings);
  await checkAnonymousPlan(db);
  // A node without sources starts sooner without their readers.
  const startPulls =
    sources && (await (await import("../ingest/schedule/scheduler.ts")).prepareSchedules(db, sources, log));
  const declaredAccess = await adoptDeclaredAccess(db, options.tables, (problem) => log.error(problem));
  const replica = replicaUrl
    ? new ReplicaReader(db, replicaUrl, failureLog(log, "reading from the primary"))
    : undefined;
  const readStates = new ReadStateTracker(replica ?? db.readerOn(db), cacheBytes, db.control, declaredAccess);
  const schemas = new SchemaTracker(db.control, readStates, options, failureLog(log, "the schema needs attention"));
  try {
    await readStates.current();
    await schemas.start();
  } catch (error) {
    await replica?.close();
    throw error;
  }

  const alerts = startAlerts(db, failed);
  const published = { events: 0 };
  const onPublished = (publication: Publication) => {
    published.events += publication.events.length;
    readStates.receive(publication);
    alerts.matching.onPublished();
  };
  const tracksTables = () => hasTables(readStates.latest);
  const publisher = startPublisher(db.background, { tracksTables, onPublished, onError: failed("publisher") });
  const reader = startReader(db, readStates, log);
  const health = new Health(db, readStates, publisher);
  const stopping = new AbortController();
  const reloader = new PollingLoop(() => schemas.refresh().then(() => SCHEMA_POLL_MS), failed("check of the schema"));
  const loops = [publisher, reader, reloader, startIndexer(db, readStates, failed("indexer"))];
  if (clock) {
    const onTableProblem = failureLog(log, "a tracked table needs attention");
    loops.push(...startClock(db, failed("clock")), startReconciler(db, onTableProblem, stopping.signal));
  }
  if (startPulls) loops.push(...startPulls(stopping.signal, failed("pull scheduler")));
  const wakers = {
    [PENDING_CHANNEL]: () => publisher.wake(),
    [FEED_CHANNEL]: () => {
      reader.wake();
      alerts.matching.onPublished();
    },
    [MATCHES_CHANNEL]: () => alerts.matching.wake(),
    [WEBHOOKS_CHANNEL]: () => deliveries.wake(),
  };
  const listening = db.listenerEndpoint && listen(db.listenerEndpoint, wakers, stopping.signal);

  const access = startAccess(db, log, {
    authenticate,
    onUser: (caller) => alerts.owners.notice(caller),
    reporter: (message) => failureLog(log, message),
  });
  const sessions = new Sessions(access.identities);
  const reviewFailed = failureLog(log, "the keys of open sockets could not be checked");
  // No review waits for the one before, so that one slow answer delays nobody else's revocation.
  const reviewer = setInterval(() => sessions.review().catch(reviewFailed), TRUST_MS);
  const executor = new Executor({ schemas, db, readStates, access, alerts, log });
  const api = ownerApiOf({ executor, readStates, access, alerts });
  const deliveries = new Deliveries({ db, api, addresses, log }, failed("delivery of webhooks"));
  const news = await startNews({ db, access, owners: alerts.owners, executor }, failed("sending of a mail"));
  return {
    db,
    log,
    readStates,
    access,
    alerts,
    deliveries,
    news,
    sessions,
    origins,
    executor,
    plugins,
    health,
    replica,
    published,
    async stop() {
      stopping.abort();
      clearInterval(reviewer);
      // First, so that the last deliveries count towards their quotas.
      await Promise.all([deliveries.stop(), news.mailer?.stop()]);
      await Promise.all([listening, access.stop(), alerts.stop(), health.stop(), ...loops.map((loop) => loop.stop())]);
      await replica?.close();
    },
  };
}
