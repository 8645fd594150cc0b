/** A step that runs again and again, after the pause that it asks for or as soon as it is woken. */
export class Routine {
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
      const pauseMs = await step(woken).catch((error) => {
        onError(error);
        return 1_000;
      });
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
