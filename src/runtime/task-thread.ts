import { Worker } from "node:worker_threads";

const IDLE_MS = 10_000;

/** A worker thread that answers each message in turn. It starts when it is needed, and ends when it has been idle. */
export class TaskThread<Task, Result> {
  readonly #script: string;
  #running: { worker: Worker; waiting: { resolve(result: Result): void; reject(error: unknown): void }[] } | undefined;
  #idle: NodeJS.Timeout | undefined;

  /** `script` comes from `scriptFor`. */
  constructor(script: string) {
    this.#script = script;
  }

  run(task: Task): Promise<Result> {
    const { worker, waiting } = this.#running ?? this.#start();
    clearTimeout(this.#idle);
    worker.ref();
    worker.postMessage(task);
    return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
  }

  #start() {
    const worker = new Worker(this.#script, { eval: true, execArgv: [] });
    this.#running = { worker, waiting: [] };
    const { waiting } = this.#running;
    const end = (error?: unknown) => {
      this.#running = undefined;
      for (const { reject } of waiting) reject(error);
      void worker.terminate();
    };
    worker.on("error", end).on("message", (result: Result) => {
      waiting.shift()?.resolve(result);
      if (waiting.length) return;
      worker.unref();
      this.#idle = setTimeout(end, IDLE_MS).unref();
    });
    return this.#running;
  }
}
