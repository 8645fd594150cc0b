import "./record.css";
import { isCatalogueSubject } from "../../../records/document.ts";
import { useAnswer } from "../../api/use-query.ts";
import { Badge } from "../../components/card.tsx";
import { DownloadButton } from "../../components/download-button.tsx";
import { GraphiqlLink } from "../../components/graphiql-link.tsx";
import { Empty, Loaded } from "../../components/notes.tsx";
import { TypedField } from "../../components/typed-field.tsx";
import { type Address, change, linkTo, useTitle } from "../../navigation/address.ts";
import { readerZone } from "../../navigation/days.ts";
import { RecordTools } from "../editing/record-tools.tsx";
import { loadRecord, queryOf } from "./load-record.ts";
import { readMoment } from "./moment.ts";
import { RecordBody } from "./record-body.tsx";
import { History } from "./timeline.tsx";

export function RecordScreen({ address }: { address: Address }) {
  const id = address.get("record") ?? "";
  const on = address.get("on") ?? "";
  const moment = readMoment(address);
  const answer = useAnswer((from) => loadRecord(from, id, moment), ["record", id, moment]);
  const { subject = "", content } = answer.data ?? {};
  const title = content && "title" in content ? content.title : id;
  useTitle(title);
  if (answer.data === null)
    return (
      <>
        <h1 class="unseen">No such record</h1>
        <Empty title="No such record">
          <code>{id}</code> is unknown, or is not served. <a href="./">Go to search</a>
        </Empty>
      </>
    );

  const shown = moment.refusal ? undefined : content;
  const state = shown?.removal ? "removed" : shown && "status" in shown && shown.status;
  const isNow = !on && !address.get("version");
  const showDay = (day: string) => change({ on: day, zone: day && readerZone, version: "" }, { replace: !!on });
  return (
    <div class="record">
      <div class="record-head">
        <div class="meta">
          {state && <Badge state={state} />}
          <span class="id">{id}</span>
        </div>
        <h1>{title}</h1>
        <div class="toolbar">
          <TypedField label="As known on" type="date" value={on} onChange={showDay} />
          <span class="total">{!isNow && <a href={linkTo({ record: id })}>Back to now</a>}</span>
          {shown && !shown.removal && isCatalogueSubject(subject) && (
            <DownloadButton
              subject={subject}
              filter={{ ids: [id] }}
              at={"validFrom" in shown ? shown.validFrom : undefined}
            />
          )}
        </div>
      </div>
      <div>
        {isNow && content && <RecordTools id={id} subject={subject} isRemoved={!!content.removal} />}
        {moment.refusal ? (
          <Empty title={moment.refusal.title}>{moment.refusal.text}</Empty>
        ) : (
          <Loaded answer={answer}>{(record) => record && <RecordBody {...record} />}</Loaded>
        )}
        <GraphiqlLink {...queryOf(id, moment)} />
      </div>
      <History id={id} subject={subject} shown={shown?.version} />
    </div>
  );
}
