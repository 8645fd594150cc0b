import type { GraphQLSchema } from "graphql";
import { FIND_TABLES, tablesExample } from "./graphiql-tables.ts";

const SEARCH = `query Search {
  subsidies(filter: { statuses: [OPEN] }, orderBy: CLOSES_SOONEST, first: 10) {
    totalCount
    nodes {
      id
      title
      applicationWindow { closesAt }
      funding { amountMax currency }
    }
  }
}
`;

const HISTORY = `query History {
  subsidies(orderBy: RECENTLY_UPDATED, first: 3) {
    nodes {
      id
      title
      versions(first: 5) {
        nodes { version validFrom validTo cause changes { field before after } }
      }
    }
  }
}
`;

const FEED = `query Feed {
  # To go on from here, ask for changes(after: "<endCursor>").
  changes(last: 10) {
    nodes { seq type subjectId occurredAt changes { field before after } }
    pageInfo { endCursor }
  }
}
`;

const LIVE = `subscription Live {
  # Run this, then import something.
  changes { seq cursor type subjectId changes { field before after } }
}
`;

export function graphiqlOptions(schema: GraphQLSchema) {
  const tables = tablesExample(schema);
  const catalogue = [SEARCH, HISTORY, FEED, LIVE];
  return {
    title: "Tidemark",
    // Unlike a WebSocket, it works wherever the handler is mounted.
    subscriptionsProtocol: "SSE" as const,
    defaultTabs: (tables ? [tables, ...catalogue] : [...catalogue, FIND_TABLES]).map((query) => ({ query })),
  };
}

/** GraphiQL animates a tab from under the pointer, so that a click on it is lost. */
const STEADY_TABS = "<style>.graphiql-tab{transform:none!important}</style>";

/** The explorer's script sends its key, resumes a subscription after an outage, and keeps a linked query in a tab. */
export function withAdditions(page: string, { defaultTabs = [] }: { defaultTabs?: unknown } = {}): string {
  const script = `<script src="explorer/graphiql.js" data-tabs="${encodeURIComponent(JSON.stringify(defaultTabs))}"></script>`;
  return page.replace("</head>", `${STEADY_TABS}${script}</head>`);
}
