import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { loader } from "../harness/http.ts";
import { alternate, pluck } from "../harness/rounds.ts";
import { fillSeconds, READS, type Read } from "./queries.ts";
import { catalogueSite, proKey } from "./site.ts";

const withKey =
  (read: Read) =>
  async (bench: Bench): Promise<Figure[]> => {
    const site = await catalogueSite(bench);
    const key = await proKey(bench, site);
    const requests = await READS[read].requests(site);
    const contenders = {
      keyed: await loader(bench, site.url, { ...requests, key }),
      open: await loader(bench, site.url, requests),
    };
    await contenders.open(fillSeconds(read, bench.options.scale));
    await contenders.keyed();
    const { keyed, open } = await alternate(bench.options.rounds, contenders);
    const rates = { ours: pluck(keyed, "rate"), baseline: pluck(open, "rate"), baselineName: "no key" };
    return [
      { name: `${READS[read].name}, with a key and a quota`, unit: "requests/s", ...rates, target: { atLeast: 0.9 } },
    ];
  };

export const keys: Suite = { record: withKey("record"), feed: withKey("feed") };
