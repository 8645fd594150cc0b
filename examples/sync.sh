#!/usr/bin/env bash
# Keeps the open subsidies in one JSON file, {cursor, records}. Usage: sync.sh URL FILE
set -euo pipefail
url=$1 copy=$2
query='query ($after: String) {
  sync(subject: "subsidy", filter: {statuses: [OPEN]}, first: 1000, after: $after) {
    nodes { ... on Version { subjectId document } ... on Tombstone { subjectId } }
    pageInfo { hasNextPage endCursor }
  }
}'
work=$(mktemp -d "$copy.XXXXXX")
trap 'rm -rf "$work"' EXIT
start_over() { echo '{"cursor": null, "records": {}}' >"$work/base"; : >"$work/pages"; }

start_over
[ ! -e "$copy" ] || cp "$copy" "$work/base"
after=$(jq .cursor "$work/base") more=true
while [ "$more" = true ]; do
  jq -n --arg query "$query" --argjson after "$after" '{$query, variables: {$after}}' |
    curl -sS "$url" -H 'content-type: application/json' -d @- -o "$work/page" \
      ${TIDEMARK_KEY:+-H "authorization: Bearer $TIDEMARK_KEY"}
  case $(jq -r '.errors[0].extensions.code // (.data.sync | type)' "$work/page") in
    object)
      cat "$work/page" >>"$work/pages"
      after=$(jq .data.sync.pageInfo.endCursor "$work/page")
      more=$(jq .data.sync.pageInfo.hasNextPage "$work/page") ;;
    RESYNC_REQUIRED) start_over; after=null ;;
    *) cat "$work/page" >&2; exit 1 ;;
  esac
done

# Records and cursor change together, in one rename.
jq -n --argjson cursor "$after" 'input.records as $held | {$cursor, records: (
  reduce (inputs.data.sync.nodes[]) as $entry ($held;
    if $entry.document then .[$entry.subjectId] = $entry.document else del(.[$entry.subjectId]) end)
)}' "$work/base" "$work/pages" >"$work/next"
mv "$work/next" "$copy"
