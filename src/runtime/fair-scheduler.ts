/** Gives long work a slice of each turn of the event loop, in order of arrival, so that short requests get the rest. */
export class FairScheduler {
  readonly #sliceMs: number;
  #waiting: (() => void)[] = [];
  #next = 0;
  #sliceEndsAt: number | undefined;

  constructor(sliceMs: number) {
    this.#sliceMs = sliceMs;
  }

  /** Undefined if the caller may go on now. */
  take(): Promise<void> | undefined {
    if (this.#sliceEndsAt === undefined) this.#startSlice();
    if (this.#next === this.#waiting.length && performance.now() < (this.#sliceEndsAt as number)) return undefined;
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #startSlice(): void {
    this.#sliceEndsAt = performance.now() + this.#sliceMs;
    setImmediate(() => void this.#serveWaiting());
  }

  async #serveWaiting(): Promise<void> {
    if (this.#next === this.#waiting.length) {
      this.#sliceEndsAt = undefined;
      return;
    }
    this.#startSlice();
    while (this.#next < this.#waiting.length && performance.now() < (this.#sliceEndsAt as number)) {
      this.#waiting[this.#next++]?.();
      // Lets the waiter run before the time is read again.
      await undefined;
    }
    this.#waiting = this.#waiting.slice(this.#next);
    this.#next = 0;
  }
}
