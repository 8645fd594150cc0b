import { invalid } from "../errors.ts";

const MOST_SHARE = 0.2;
const MOST_REGARDLESS = 10;

/** Refuses a complete listing that looks cut short. `held` counts the records that it could remove. */
export function guardMassRemoval({ listed, lacking, held }: { listed: number; lacking: number; held: number }): void {
  const advice = "Nothing was written. If that is right, run it again with --allow-mass-removal.";
  if (listed === 0)
    throw invalid(`The complete listing is empty, and so lacks ${lacking} of ${held} current records. ${advice}`);
  if (lacking > MOST_REGARDLESS && lacking > held * MOST_SHARE) {
    const share = Math.round((lacking / held) * 100);
    throw invalid(`The complete listing newly lacks ${lacking} of ${held} current records (${share}%). ${advice}`);
  }
}
