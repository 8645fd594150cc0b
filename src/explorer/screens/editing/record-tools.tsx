import "./editing.css";
import { isCatalogueSubject } from "../../../records/document.ts";
import { useAnswer } from "../../api/use-query.ts";
import { DialogButton } from "../../components/dialog-button.tsx";
import { Loaded } from "../../components/notes.tsx";
import { isAdmin, useViewer } from "../../key/viewer.ts";
import { CorrectDialog } from "./correct-dialog.tsx";
import { Corrections } from "./corrections.tsx";
import { loadEditable } from "./editable.ts";
import { EraseDialog } from "./erase-dialog.tsx";

interface Props {
  id: string;
  subject: string;
  isRemoved: boolean;
}

function Tools({ id, subject, isRemoved }: Props) {
  const answer = useAnswer((from) => loadEditable(from, id, subject), ["editable", id]);
  const canCorrect = isCatalogueSubject(subject) && !isRemoved;
  return (
    <section class="panel record-tools" aria-label="Editing">
      <Loaded answer={answer}>
        {(record) => (
          <>
            <div class="toolbar">
              <h2 class="total">{canCorrect && record.corrections.length ? "Corrections" : "Editing"}</h2>
              {canCorrect && (
                <DialogButton text="Correct a field">
                  {(close) => <CorrectDialog record={record} onClose={close} />}
                </DialogButton>
              )}
              <DialogButton text="Erase">{(close) => <EraseDialog record={record} onClose={close} />}</DialogButton>
            </div>
            {canCorrect && <Corrections record={record} />}
          </>
        )}
      </Loaded>
    </section>
  );
}

/** What an admin can do to a record as it stands. */
export const RecordTools = (props: Props) => (isAdmin(useViewer()) ? <Tools {...props} /> : null);
