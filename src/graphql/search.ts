import type { OutputType } from "@pothos/core";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, pageSize } from "../history/page-size.ts";
import type { Version } from "../history/version.ts";
import { type CatalogueSubjectName, STATUSES, type Status } from "../records/document.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { type Count, type CountedField, countBy, countMatches } from "../search/counts.ts";
import { MAX_RESULTS, readSearchPage } from "../search/page.ts";
import type { Search } from "../search/search.ts";
import { builder } from "./builder.ts";
import { type CountedPage, countedConnectionType, forwardArguments, type Types } from "./connection.ts";
import { RecordFilterType } from "./record-filter.ts";
import { readRendered } from "./renderings.ts";
import { subjectTypes } from "./subjects.ts";
import { StatusType } from "./values.ts";
import { recordTypeName } from "./version.ts";

const RecordOrderType = builder.enumType("RecordOrder", {
  description: "The order of search results. Ties are in id order.",
  values: {
    RELEVANCE: { description: "Matches in the title first, then the others. Without `q`, as `RECENTLY_UPDATED`." },
    CLOSES_SOONEST: { description: "By `closesAt`, earliest first, past ones too. Records without one come last." },
    RECENTLY_UPDATED: { description: "By `updatedAt`, latest first." },
    AMOUNT_DESC: {
      description: "By the amount that `amountAtLeast` tests, highest first. Records without one come last.",
    },
  },
});

const StatusCountType = builder.objectRef<Count<Status>>("StatusCount").implement({
  description: "How many matches have a status.",
  fields: (t) => ({
    value: t.expose("value", { type: StatusType, description: "The status." }),
    count: t.exposeInt("count", { description: "The matches that have it." }),
  }),
});

const ValueCountType = builder.objectRef<Count>("ValueCount").implement({
  description: "How many matches have a region, topic or source.",
  fields: (t) => ({
    value: t.exposeString("value", { description: "As a filter takes it." }),
    count: t.exposeInt("count", { description: "The matches that have it." }),
  }),
});

const CountsType = builder.objectRef<Search>("RecordCounts").implement({
  description: "The matches on all pages, counted by value, commonest first. Only the fields asked for are counted.",
  fields: (t) => {
    const by = (field: CountedField, description: string) =>
      t.field({
        type: [ValueCountType],
        description,
        args: {
          first: t.arg.int({
            description: `How many values: ${DEFAULT_PAGE_SIZE} by default, at most ${MAX_PAGE_SIZE}.`,
          }),
        },
        resolve: (search, { first }) => countBy<string>(search, field, pageSize(first)),
      });
    return {
      statuses: t.field({
        type: [StatusCountType],
        description: "By status.",
        resolve: (search) => countBy<Status>(search, "statuses", STATUSES.length),
      }),
      regions: by("regions", "By region. A record counts for each of its regions."),
      topics: by("topics", "By topic or CPV code, as the records spell it."),
      sources: by("sources", "By source id."),
    };
  },
});

function searchField(field: string, subject: CatalogueSubjectName, record: OutputType<Types>) {
  const connection = countedConnectionType<CountedPage<Version> & { search: Search }>(
    recordTypeName(subject),
    record,
    `A page of ${field} that match a search.`,
  );
  builder.objectField(connection, "counts", (t) =>
    t.field({
      type: CountsType,
      description: "The matches by status, region, topic and source.",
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
        filter: t.arg({ type: RecordFilterType, description: "Which records. Without it, those of every status." }),
        orderBy: t.arg({ type: RecordOrderType, description: "`RELEVANCE` by default." }),
        ...forwardArguments(t.arg),
      },
      resolve: async (_, args, context, info) => {
        const page = await readRendered(context, info, (shortcut) =>
          readSearchPage(context.view, subject, args, shortcut),
        );
        return { ...page, totalCount: () => countMatches(page.search) };
      },
    }),
  );
}

for (const { name, plural } of Object.values(catalogueSubjects)) searchField(plural, name, subjectTypes[name].record);
