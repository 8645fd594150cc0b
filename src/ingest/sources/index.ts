import { boamp } from "./boamp.ts";
import { eu } from "./eu.ts";
import { grantsGov } from "./grants-gov.ts";
import { ocds } from "./ocds.ts";
import type { Source } from "./source.ts";
import { ted } from "./ted.ts";

export const builtInSources: Record<string, Source> = { eu, "grants-gov": grantsGov, boamp, ted, ocds };
