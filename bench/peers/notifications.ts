import pg from "pg";

/** Hears what notify.sql announces. */
export async function onNotification(handle: (payload: string) => void): Promise<void> {
  const client = new pg.Client(process.env.DATABASE_URL);
  await client.connect();
  client.on("notification", ({ payload = "" }) => handle(payload));
  await client.query("LISTEN changes");
}
