import { download, type Selection } from "../api/download.ts";
import { useAction } from "../api/use-action.ts";
import { Refusal } from "./refusal.tsx";

/** For a `.toolbar`, where a refusal takes a line of its own. */
export function DownloadButton({ text = "Download as a spreadsheet", ...selection }: Selection & { text?: string }) {
  const { run, isRunning, error } = useAction();
  return (
    <>
      <button
        type="button"
        class="download"
        aria-disabled={isRunning}
        onClick={() => run((from) => download(from, selection))}
      >
        {text}
      </button>
      <Refusal error={error} />
    </>
  );
}
