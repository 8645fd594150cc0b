import { withDefaults } from "../api/with-defaults.ts";

/** GraphiQL takes a query from its URL but no variables, so they go in as defaults. */
export function GraphiqlLink({ operation, variables }: { operation: object; variables: Record<string, unknown> }) {
  const query = withDefaults(operation, variables)
    .trim()
    .replace(/^ +(?=fragment )/gm, "\n");
  return (
    <a class="graphiql" href={`graphql?${new URLSearchParams({ query })}`} target="_blank" rel="noopener">
      Open in GraphiQL
    </a>
  );
}
