import type { OutputType } from "@pothos/core";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, pageSize } from "../../paging/page-size.ts";
import { type CatalogueSubjectName, STATUSES, type Status } from "../../records/document.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import { type Count, type CountedField, countBy, countMatches } from "../../search/counts.ts";
import { MAX_RESULTS, readSearchPage } from "../../search/page.ts";
import type { Search } from "../../search/search.ts";
import { type Builder, perBuilder, type Types } from "../builder.ts";
import { type CountedPage, countedConnectionType, forwardArguments } from "../connection.ts";
import { countCost, pageSizeAsked, ROOT_PAGE } from "../costs.ts";
import { VERSIONS } from "../items.ts";
import { loadPage } from "../metering.ts";
import { recordFilterType } from "./record-filter.ts";
import { subjectTypes } from "./subjects.ts";
import { recordTypeName } from "./type-names.ts";
import { statusType } from "./values.ts";

const recordOrderType = perBuilder((builder) =>
  builder.enumType("RecordOrder", {
    description: "The order of search results. Ties are in id order.",
    values: {
      RELEVANCE: { description: "Matches in the title first, then the others. Without `q`, as `RECENTLY_UPDATED`." },
      CLOSES_SOONEST: { description: "By `closesAt`, earliest first, past ones too. Records without one come last." },
      RECENTLY_UPDATED: { description: "By `updatedAt`, latest first." },
      AMOUNT_DESC: {
        description: "By the amount that `amountAtLeast` tests, highest first. Records without one come last.",
      },
    },
  }),
);

const statusCountType = perBuilder((builder) =>
  builder.objectRef<Count<Status>>("StatusCount").implement({
    description: "How many matches have a status.",
    fields: (t) => ({
      value: t.expose("value", { type: statusType(builder), description: "The status." }),
      count: t.exposeInt("count", { description: "The matches that have it." }),
    }),
  }),
);

const valueCountType = perBuilder((builder) =>
  builder.objectRef<Count>("ValueCount").implement({
    description: "How many matches have a region, topic or source.",
    fields: (t) => ({
      value: t.exposeString("value", { description: "As a filter takes it." }),
      count: t.exposeInt("count", { description: "The matches that have it." }),
    }),
  }),
);

const COUNT = { cost: countCost, parts: [] };

const countsType = perBuilder((builder) =>
  builder.objectRef<Search>("RecordCounts").implement({
    description: "The matches on all pages, counted by value, commonest first. Only the fields asked for are counted.",
    fields: (t) => {
      const by = (field: CountedField, description: string) =>
        t.field({
          type: [valueCountType(builder)],
          description,
          args: {
            first: t.arg.int({
              description: `How many values: ${DEFAULT_PAGE_SIZE} by default, at most ${MAX_PAGE_SIZE}.`,
            }),
          },
          ...COUNT,
          listSize: pageSizeAsked,
          resolve: (search, { first }) => countBy<string>(search, field, pageSize(first)),
        });
      return {
        statuses: t.field({
          type: [statusCountType(builder)],
          description: "By status.",
          ...COUNT,
          resolve: (search) => countBy<Status>(search, "statuses", STATUSES.length),
        }),
        regions: by("regions", "By region. A record counts for each of its regions."),
        topics: by("topics", "By topic or CPV code, as the records spell it."),
        sources: by("sources", "By source id."),
      };
    },
  }),
);

function searchField(builder: Builder, field: string, subject: CatalogueSubjectName, record: OutputType<Types>) {
  const connection = countedConnectionType<CountedPage & { search: Search }>(
    builder,
    { name: recordTypeName(subject), node: record, description: `A page of ${field} that match a search.` },
    COUNT,
  );
  builder.objectField(connection, "counts", (t) =>
    t.field({
      type: countsType(builder),
      description: "The matches by status, region, topic and source.",
      parts: [],
      resolve: ({ search }) => search,
    }),
  );
  builder.queryField(field, (t) =>
    t.field({
      type: connection,
      description: `Searches ${field}. Serves at most the first ${MAX_RESULTS} matches; \`sync\` copies everything.`,
      args: {
        q: t.arg.string({
          description:
            'Words that must all occur in the title, description, issuer or key. Takes "quoted phrases", OR and -exclusions.',
        }),
        filter: t.arg({
          type: recordFilterType(builder),
          description: "Which records. Without it, those of every status.",
        }),
        orderBy: t.arg({ type: recordOrderType(builder), description: "`RELEVANCE` by default." }),
        ...forwardArguments(t.arg),
      },
      feature: "search",
      ...ROOT_PAGE,
      resolve: (_, args, context) =>
        loadPage(context, async () => {
          const page = await readSearchPage(context.readState, subject, args);
          return { kind: VERSIONS, ...page, totalCount: () => countMatches(page.search) };
        }),
    }),
  );
}

export function defineSearches(builder: Builder): void {
  for (const { name, plural } of Object.values(catalogueSubjects)) {
    searchField(builder, plural, name, subjectTypes[name](builder).record);
  }
}
