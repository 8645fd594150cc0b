// Writes dist/ afresh, so that the output of a deleted module cannot reach the package.
import { compile } from "./compile.ts";

await compile("dist");
