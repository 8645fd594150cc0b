import { Author } from "../../components/author.tsx";
import { DialogButton } from "../../components/dialog-button.tsx";
import type { StepFragment } from "../../generated/graphql.ts";
import { isAdmin, useViewer } from "../../key/viewer.ts";
import { RevertDialog } from "./revert-dialog.tsx";

/** The causes whose transactions can be reverted. */
const UNDOABLE = ["import", "api", "sql", "revert"];

/** For an admin: who made a version and why, and the ways back. */
export function VersionTools({ id, step, isLast }: { id: string; step: StepFragment; isLast: boolean }) {
  const { subject, version, actor, reason, transaction, cause, removal } = step;
  if (!isAdmin(useViewer())) return null;
  const target = { id, subject, version };
  const isErased = removal?.reason === "ERASED";
  return (
    <div class="meta version-tools">
      <Author actor={actor} reason={reason} />
      {!isLast && !isErased && (
        <DialogButton class="link" text="Revert to this" about={`version ${version}`}>
          {(close) => <RevertDialog {...target} onClose={close} />}
        </DialogButton>
      )}
      {transaction && UNDOABLE.includes(cause) && !isErased && (
        <DialogButton class="link" text="Undo this change" about={`version ${version}`}>
          {(close) => <RevertDialog {...target} transaction={transaction} onClose={close} />}
        </DialogButton>
      )}
    </div>
  );
}
