import { download, type Selection } from "../api/download.ts";
import { useAction } from "../api/use-action.ts";
import { errorText } from "./error-text.ts";

/** For a `.toolbar`, where a refusal takes a line of its own. */
export function DownloadButton(selection: Selection) {
  const { run, isRunning, error } = useAction();
  return (
    <>
      <button
        type="button"
        class="download"
        aria-disabled={isRunning}
        onClick={() => run((from) => download(from, selection))}
      >
        Download as a spreadsheet
      </button>
      {error && (
        <p class="refusal" role="alert">
          {errorText(error)}
        </p>
      )}
    </>
  );
}
