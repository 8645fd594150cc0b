import { InvalidArgumentError, Option } from "commander";
import { CLAIM } from "../tracking/claim.ts";

export const accessOption = () =>
  new Option("--access <column=claims.name>", "serve a row only to callers whose claim equals this column").argParser(
    (text, earlier: Record<string, string> | false = false) => {
      const split = text.indexOf("=claims.");
      const claim = text.slice(split + 1);
      if (split < 1 || !CLAIM.test(claim)) throw new InvalidArgumentError("Write it as tenant_id=claims.tenant.");
      return { ...earlier, [text.slice(0, split)]: claim };
    },
  );
