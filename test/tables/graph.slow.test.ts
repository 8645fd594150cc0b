import { describe, expect, test } from "vitest";
import { instantOf, startLibrary } from "./library.ts";

describe.each(["now", "in the past"])("%s", (when) => {
  async function start() {
    const t = await startLibrary();
    const at = when === "now" ? null : await instantOf(t);
    if (at) await t.sql(`TRUNCATE language, author CASCADE`);
    const read = async (selection: string, declared = "", variables = {}) =>
      (await t.query(`query ($at: DateTime ${declared}) { tables(at: $at) { ${selection} } }`, { at, ...variables }))
        .tables;
    return { t, at, read };
  }

  test("columns have their types, and relations lead both ways", async () => {
    const { read, at } = await start();
    const { book } = await read(`book(bookId: 1) {
      id title rating published price weight inPrint tags ratings facts code due opens rowCreatedAt loan subject
      author { rowId authorCollection { nodes { rowId mentor { name } } } }
      language { name } originalLanguage { bookCollectionByOriginalLanguage { totalCount } }
      copyCollection(orderBy: [{ number: DESC }]) { nodes { number loanCollection { nodes { copy { shelf } } } } }
      topicCollection { totalCount nodes { rowId language { name } bookCollection(last: 1) { nodes { bookId } } } }
      source { __typename donor } }`);
    expect(book).toEqual({
      id: at ? `at/${at}/public.book:1` : "public.book:1",
      ...{ title: "Tides", rating: "PG_13", published: 1999, price: "1234567890123456789012.50", weight: 0.1 },
      ...{ inPrint: true, tags: ["sea", "moon"], ratings: ["G", "PG_13"], facts: { pages: 100 }, subject: "nature" },
      ...{ code: "00000000-0000-4000-8000-00000000000a", due: "2026-03-04", opens: "09:30:00", loan: "P14D" },
      rowCreatedAt: "2026-03-04T10:00:00.123456Z",
      author: { rowId: "1", authorCollection: { nodes: [{ rowId: "9007199254740993", mentor: { name: "Ada" } }] } },
      language: { name: "English" },
      originalLanguage: { bookCollectionByOriginalLanguage: { totalCount: 1 } },
      copyCollection: {
        nodes: [
          { number: 2, loanCollection: { nodes: [{ copy: { shelf: "b" } }] } },
          { number: 1, loanCollection: { nodes: [] } },
        ],
      },
      topicCollection: {
        totalCount: 2,
        nodes: [
          { rowId: "sky", language: { name: "French" }, bookCollection: { nodes: [{ bookId: 1 }] } },
          { rowId: "water", language: { name: "English" }, bookCollection: { nodes: [{ bookId: 2 }] } },
        ],
      },
      source: { __typename: "SourceRow", donor: "Cy" },
    });
    expect(await read(`topicCollection(last: 1, filter: { rowId: { lte: "t" } }) { nodes { rowId } }`)).toEqual({
      topicCollection: { nodes: [{ rowId: "sky" }] },
    });
    expect(await read(`author(rowId: 9007199254740993) { name } copy(bookId: 2, number: 2) { shelf }`)).toEqual({
      author: { name: "Bo" },
      copy: null,
    });
  });

  test("pages follow each other in any order, forwards and backwards, through nulls", async () => {
    const { read } = await start();
    const ORDERS: [object[], number[]][] = [
      [[], [1, 2, 10]],
      [[{ bookId: "DESC" }], [10, 2, 1]],
      [[{ rating: "ASC" }], [2, 1, 10]],
      [[{ price: "DESC" }], [10, 1, 2]],
      [[{ rowCreatedAt: "DESC_NULLS_LAST" }], [1, 2, 10]],
      [
        [{ authorId: "ASC" }, { code: "ASC_NULLS_FIRST" }],
        [2, 1, 10],
      ],
      [
        [{ inPrint: "ASC" }, { weight: "ASC" }, { due: "DESC" }],
        [2, 1, 10],
      ],
    ];
    for (const [orderBy, ids] of ORDERS) {
      for (const [size, cursor, end, more] of [
        ["first", "after", "endCursor", "hasNextPage"],
        ["last", "before", "startCursor", "hasPreviousPage"],
      ] as const) {
        const seen: number[] = [];
        for (let from = null, goesOn = true; goesOn; ) {
          const { page } = await read(
            `page: bookCollection(orderBy: $orderBy, ${size}: 1, ${cursor}: $from) { edges { node { bookId } } pageInfo { ${end} ${more} } }`,
            "$orderBy: [BookOrderBy!] $from: String",
            { orderBy, from },
          );
          seen.push(page.edges[0].node.bookId);
          [from, goesOn] = [page.pageInfo[end], page.pageInfo[more]];
        }
        expect([orderBy, size === "first" ? seen : seen.reverse()]).toEqual([orderBy, ids]);
      }
    }
  });

  test("aliases, fragments, conditions and filters in variables each get their own rows", async () => {
    const { read } = await start();
    const { bookCollection } = await read(
      `bookCollection(filter: $filter) {
        a: nodes { x: copyCollection(first: 1) { nodes { number } } title @skip(if: $yes) }
        b: nodes { x: copyCollection(last: 1) { nodes { number } } ... on Book { title @include(if: $yes) } }
        edges { n: node { ... on Row { version document versions { totalCount nodes { version } } } } } }`,
      "$filter: BookFilter $yes: Boolean = true",
      { filter: { or: [{ rating: { in: ["PG_13"] } }, { not: { bookId: { gt: 0 } } }], bookId: { in: [1, 1, 2] } } },
    );
    expect(bookCollection).toMatchObject({
      a: [{ x: { nodes: [{ number: 1 }] } }],
      b: [{ x: { nodes: [{ number: 2 }] }, title: "Tides" }],
      edges: [
        { n: { version: 1, document: { title: "Tides" }, versions: { totalCount: 1, nodes: [{ version: 1 }] } } },
      ],
    });
  });

  test("node gives a row again by its id, with its relations at the same instant", async () => {
    const { t, read } = await start();
    const selection = "id title author { id name } copyCollection { totalCount }";
    const { book } = await read(`book(bookId: 1) { ${selection} }`);
    expect((await t.query(`{ node(id: "${book.id}") { ... on Book { ${selection} } } }`)).node).toEqual(book);
  });
});

test("events, versions and sync give the table's types, and Row goes on working", async () => {
  const t = await startLibrary();
  const after = await t.latestCursor();
  await t.sql("UPDATE book SET title = 'Ebb', author_id = 9007199254740993 WHERE book_id = 1");
  const [event] = await t.feed(
    `record { __typename ... on Row { document } ... on Book { title author { name } diff(from: 1, to: 2) { field }
       versions { nodes { title subject rowSubject } } asOf(at: "2100-01-01") { title } } }
     snapshot { __typename ... on BookVersion { title record { title } } ... on RowVersion { version } }`,
    { after },
  );
  expect(event).toMatchObject({
    record: {
      ...{
        __typename: "Book",
        title: "Ebb",
        document: { title: "Ebb" },
        author: { name: "Bo" },
        asOf: { title: "Ebb" },
      },
      diff: [{ field: "author_id" }, { field: "title" }],
      versions: { nodes: [{ title: "Ebb", subject: "public.book", rowSubject: "nature" }, { title: "Tides" }] },
    },
    snapshot: { __typename: "BookVersion", title: "Ebb", record: { title: "Ebb" }, version: 2 },
  });
  const { row, sync } = await t.query(`{
    row(id: "public.language:1") { id document versions { edges { node { version record { id } } } } }
    sync(subject: "public.language") { nodes { ... on RowVersion { subjectId } ... on LanguageVersion { name } } } }`);
  expect(row).toMatchObject({
    document: { name: "English" },
    versions: { edges: [{ node: { record: { id: row.id } } }] },
  });
  expect(sync.nodes).toContainEqual({ subjectId: "public.language:2", name: "French" });
  const { __type } = await t.query(`{ __type(name: "Book") { description fields { name description } } }`);
  expect(__type).toMatchObject({ description: "A work." });
  expect(__type.fields).toContainEqual({ name: "title", description: "As on its cover." });
});

test("bad input gets its code", async () => {
  const t = await startLibrary();
  const cursorOf = async (field: string) =>
    (await t.query(`{ tables { page: ${field} { pageInfo { endCursor } } } }`)).tables.page.pageInfo.endCursor;
  const cursor = await cursorOf("bookCollection(orderBy: { due: ASC }, first: 1)");
  const altered = (to: string) =>
    Buffer.from(Buffer.from(cursor, "base64url").toString().replace("2026-03-04", to)).toString("base64url");
  const nested = (depth: number): string => (depth ? `{ not: ${nested(depth - 1)} }` : "{}");
  for (const [args, code] of [
    ["filter: { nope: { eq: 1 } }", "INVALID_PARAMETER"],
    ['filter: { bookId: { eq: "1" } }', "INVALID_PARAMETER"],
    ['filter: { code: { eq: "x" } }', "INVALID_PARAMETER"],
    ["filter: { title: { eq: null } }", "INVALID_PARAMETER"],
    [`filter: ${nested(11)}`, "TOO_COMPLEX"],
    ["orderBy: { title: ASC, due: DESC }", "INVALID_PARAMETER"],
    ["first: 1001", "INVALID_PARAMETER"],
    ['after: "nonsense"', "INVALID_CURSOR"],
    [`after: "${cursor}"`, "INVALID_CURSOR"],
    [`orderBy: { due: ASC }, after: "${altered("x")}"`, "INVALID_CURSOR"],
    [`orderBy: { due: ASC }, after: "${altered("2026-02-30")}"`, "INVALID_PARAMETER"],
  ]) {
    expect([args, (await t.failure(`{ tables { bookCollection(${args}) { nodes { id } } } }`)).code]).toEqual([
      args,
      code,
    ]);
  }
  const byFilter = "query ($f: BookFilter) { tables { bookCollection(filter: $f) { totalCount } } }";
  for (const f of [{ nope: {} }, { and: [{ price: { eq: "x" } }] }, { not: { rating: { eq: "R" } } }, 1]) {
    expect([f, (await t.failure(byFilter, { f })).code]).toEqual([f, "INVALID_PARAMETER"]);
  }
  const large = "{ tables { bookCollection(first: 1000) { nodes { copyCollection(first: 1000) { nodes { id } } } } } }";
  expect((await t.failure(large)).code).toBe("TOO_COMPLEX");
  expect((await t.failure(`{ tables(at: "2999-01-01") { at } }`)).message).toMatch(/in the future/);
});
