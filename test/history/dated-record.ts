import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";

export const day = (number: number) => new Date(Date.UTC(2020, 0, 0) + number * 86_400_000).toISOString();

/** The day that stands for the present. Every date is before it, or centuries after. */
export const NOW = 100;

const date = fc.oneof({ weight: 6, arbitrary: fc.integer({ min: 1, max: 40 }).map(day) }, fc.constant(day(99_000)));

export const listed = fc.record({
  status: fc.constantFrom(undefined, undefined, "announced", "open", "open", "closed", "cancelled"),
  issuer: fc.constantFrom("x", "y"),
  window: fc.record(
    { opens_at: date, closes_at: date, deadlines: fc.uniqueArray(date, { minLength: 1, maxLength: 3 }) },
    { requiredKeys: [] },
  ),
});

export type Listed = typeof listed extends fc.Arbitrary<infer Value> ? Value : never;

/** The table of statuses in docs/history.md. */
function servedOn(today: number, { status, issuer, window }: Listed) {
  const hasPassed = (instant: string | undefined) => !!instant && instant <= day(today);
  const deadlines = window.deadlines?.toSorted() ?? [window.closes_at];
  let served = status ?? (window.opens_at ? "announced" : "open");
  if (served === "announced" && hasPassed(window.opens_at)) served = "open";
  if (served !== "cancelled" && deadlines.every(hasPassed)) served = "closed";
  return [issuer, served, deadlines.find((deadline) => !hasPassed(deadline)) ?? deadlines.at(-1)];
}

/** The oracle: the history of a record under a clock that runs every day. */
export class DatedRecord {
  readonly versions: { cause: string; from: string; served: unknown[] | null }[] = [];
  said!: Listed;
  #today = 0;

  get isRemoved(): boolean {
    return !this.versions.at(-1)?.served;
  }

  passTo(today: number): void {
    while (this.#today < today) {
      this.#today++;
      if (!this.isRemoved) this.#append("date_passed", this.said);
    }
  }

  write(today: number, cause: string, next: Listed): void {
    // An import that changes nothing leaves today's dates to the clock.
    const isRepeat = cause === "import" && !this.isRemoved && isDeepStrictEqual(this.said, next);
    this.passTo(isRepeat ? today : today - 1);
    this.#today = today;
    this.#append(cause, next);
  }

  remove(today: number, cause: string): void {
    this.passTo(today - 1);
    if (!this.isRemoved) this.versions.push({ cause, from: day(today), served: null });
  }

  #append(cause: string, next: Listed): void {
    const served = servedOn(this.#today, next);
    const datesOf = ({ window }: Listed) => [window.opens_at, window.deadlines?.toSorted()];
    const isSame =
      isDeepStrictEqual(this.versions.at(-1)?.served, served) && isDeepStrictEqual(datesOf(this.said), datesOf(next));
    if (!isSame) this.versions.push({ cause, from: day(this.#today), served });
    this.said = next;
  }
}
