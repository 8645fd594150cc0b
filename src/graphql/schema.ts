import { builder } from "./builder.ts";
import { metered } from "./metering.ts";
import "./scalars.ts";
import "./changes.ts";
import "./mutations.ts";
import "./node.ts";
import "./search.ts";
import "./sync.ts";
import "./viewer.ts";

export const schema = metered(builder.toSchema());
