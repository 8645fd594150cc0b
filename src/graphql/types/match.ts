import { loadMatches } from "../../alerts/matches/load.ts";
import type { Match, MatchKey } from "../../alerts/matches/match.ts";
import { perBuilder } from "../builder.ts";
import { connectionType, type Page } from "../connection.ts";
import type { ItemKind } from "../items.ts";
import { pure } from "../policy.ts";
import { changeType } from "./change.ts";

/** Only its owner reads a match, and seldom twice, so its JSON is not cached. */
export const MATCHES: ItemKind<MatchKey, Match> = { nameOf: () => undefined, load: loadMatches };

export const matchKindType = perBuilder((builder) =>
  builder.enumType("MatchKind", {
    description: "What happened to a record, as a saved search sees it.",
    values: {
      ENTERED: { value: "entered", description: "The search finds it, and did not before." },
      CHANGED: { value: "changed", description: "It changed, and the search finds it before and after." },
      LEFT: { value: "left", description: "The search found it, and no longer does." },
      CLOSING_SOON: { value: "closing_soon", description: "The search finds it, and its deadline is near." },
    } as const,
  }),
);

export const matchType = perBuilder((builder) =>
  builder.objectRef<Match>("Match").implement({
    description: "One thing that happened to one record within a saved search.",
    fields: (t) => ({
      kind: t.expose("kind", { type: matchKindType(builder), description: "What happened." }),
      cursor: t.exposeString("cursor", {
        description: "Pass as `after`, to `matches` or its subscription, to resume just past this match.",
      }),
      change: t.field({
        type: changeType(builder),
        description: "The event behind it. With `byTime`, the earlier event that made the record's version.",
        ...pure(),
        resolve: ({ change }) => change,
      }),
      byTime: t.exposeBoolean("byTime", {
        description: "Whether time alone moved the record into or out of `closesWithin`.",
      }),
      occurredAt: t.expose("occurredAt", {
        type: "DateTime",
        description: "That of its change, or with `byTime` when the record moved.",
      }),
    }),
  }),
);

export const matchConnectionType = perBuilder((builder) =>
  connectionType<Page>(builder, {
    name: "Match",
    node: matchType(builder),
    description: "A page of matches. `pageInfo.endCursor` is set on every page, the last and the empty ones too.",
  }),
);
