import { extname } from "node:path";

/** The script with which a new process or thread loads the module `name`, which lies beside the one at `siblingUrl`. */
export function scriptFor(name: string, siblingUrl: string): string {
  const extension = extname(siblingUrl);
  const load = `import(${JSON.stringify(new URL(name + extension, siblingUrl))})`;
  if (extension !== ".ts") return load;
  // Run from source, it needs tsx before it can load anything.
  const tsx = import.meta.resolve("tsx/esm/api");
  return `import(${JSON.stringify(tsx)}).then((tsx) => (tsx.register(), ${load}))`;
}
