import type { Database } from "../../db/database.ts";
import { newSecret } from "../news/urls.ts";

/** Ends a search's two addresses on every node at once, and gives it new ones. False if there is no such search. */
export async function renewUrls(db: Database, id: string): Promise<boolean> {
  const data = { feedSecret: newSecret(), calendarSecret: newSecret() };
  return (await db.prisma.savedSearch.updateMany({ where: { id }, data })).count > 0;
}
