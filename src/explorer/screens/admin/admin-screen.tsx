import "./admin.css";
import { TidemarkError } from "../../../client/index.ts";
import { refresh } from "../../api/endpoint.ts";
import { Problem } from "../../components/notes.tsx";
import { PageHead } from "../../components/page-head.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { isAdmin, useViewer } from "../../key/viewer.ts";
import { type Address, linkTo } from "../../navigation/address.ts";
import { Erasures } from "./erasures.tsx";
import { Sources } from "./sources.tsx";
import { Webhooks } from "./webhooks.tsx";

const SOURCES = { name: "", text: "Sources", Part: Sources };
const PARTS = [
  SOURCES,
  { name: "webhooks", text: "Webhooks", Part: Webhooks },
  { name: "erasures", text: "Erasures", Part: Erasures },
];

export function AdminScreen({ address }: { address: Address }) {
  const { text: title, Part } = PARTS.find(({ name }) => name === address.get("tab")) ?? SOURCES;
  const tabs = PARTS.map(({ name, text }) => ({
    text,
    href: linkTo({ view: "admin", tab: name }),
    isCurrent: text === title,
  }));
  if (!isAdmin(useViewer()))
    return (
      <>
        <PageHead title="Admin" />
        <Problem error={new TidemarkError("FORBIDDEN", "", { feature: "admin" })} />
      </>
    );
  return (
    <>
      <PageHead title={title}>
        <Tabs label="Admin" tabs={tabs} />
        <button type="button" onClick={refresh}>
          Refresh
        </button>
      </PageHead>
      <Part address={address} />
    </>
  );
}
