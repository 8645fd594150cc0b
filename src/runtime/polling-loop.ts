const RETRY_MS = 1_000;

/** A step that runs again and again, after the pause that it asks for or as soon as it is woken. */
export class PollingLoop {
  /** By `performance.now()`: since when every step has failed. */
  failingSince: number | undefined;
  readonly #running: Promise<void>;
  #stopped = false;
  #woken = false;
  #endPause: (() => void) | undefined;

  /** `step` gives the pause in milliseconds. A step that fails is tried again after a second. */
  constructor(step: (woken: boolean) => Promise<number>, onError: (error: unknown) => void) {
    this.#running = this.#run(step, onError);
  }

  wake(): void {
    this.#woken = true;
    this.#endPause?.();
  }

  /** Lets a running step finish. */
  stop(): Promise<void> {
    this.#stopped = true;
    this.wake();
    return this.#running;
  }

  async #run(step: (woken: boolean) => Promise<number>, onError: (error: unknown) => void): Promise<void> {
    while (!this.#stopped) {
      const woken = this.#woken;
      this.#woken = false;
      let pauseMs = RETRY_MS;
      try {
        pauseMs = await step(woken);
        this.failingSince = undefined;
      } catch (error) {
        this.failingSince ??= performance.now();
        onError(error);
      }
      if (this.#woken || pauseMs === 0) continue;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, pauseMs);
        this.#endPause = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
  }
}
