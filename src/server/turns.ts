const SLICE_MS = 8;

/** Shares the event loop between subscribers and everything else, so that HTTP answers while thousands catch up. */
export class Turns {
  #waiting: (() => void)[] = [];
  #next = 0;
  #sliceEndsAt: number | undefined;

  /** Undefined if the caller may go on now. */
  take(): Promise<void> | undefined {
    if (this.#sliceEndsAt === undefined) this.#startSlice();
    if (this.#next === this.#waiting.length && performance.now() < (this.#sliceEndsAt as number)) return undefined;
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #startSlice(): void {
    this.#sliceEndsAt = performance.now() + SLICE_MS;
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
