const STORED_TABS = "graphiql:tabState";

/**
 * GraphiQL gives a linked query a tab of its own only beside stored tabs. On a first visit it shows the query over the
 * first example, where a change of tab loses it. So the examples are stored first.
 */
export function storeTabs(examples: { query: string }[]) {
  if (!new URLSearchParams(location.search).has("query") || localStorage.getItem(STORED_TABS)) return;
  const tabs = examples.map(({ query }, index) => {
    const operationName = /^(?:query|subscription) (\w+)/m.exec(query)?.[1] ?? null;
    const title = operationName ?? "Example";
    return { id: `example-${index}`, title, query, operationName, variables: null, headers: null, response: null };
  });
  localStorage.setItem(STORED_TABS, JSON.stringify({ activeTabIndex: 0, tabs }));
}
