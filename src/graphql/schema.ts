import { builder } from "./builder.ts";
import "./scalars.ts";
import "./changes.ts";
import "./mutations.ts";
import "./node.ts";
import "./sync.ts";
import "./viewer.ts";

export const schema = builder.toSchema();
