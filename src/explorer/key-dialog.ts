import { Fragment, h } from "preact";
import { useState } from "preact/hooks";
import { request } from "../client/index.ts";
import { messageOf } from "../errors.ts";
import { endpoint, savedKey, saveKey, useQuery } from "./api.ts";
import { label } from "./format.ts";
import { ViewerDocument } from "./generated/graphql.ts";
import { tags } from "./tags.ts";

const { button, dialog, div, form, h2, input, label: field, p } = tags;

const element = () => document.querySelector("dialog") as HTMLDialogElement;
export const openKeyDialog = () => element().showModal();

/** Shows the caller's plan, and takes a key once the server has accepted it. */
export function KeyDialog({ onChange }: { onChange(): void }) {
  const viewer = useQuery(ViewerDocument, {}).data?.viewer;
  const [refusal, setRefusal] = useState("");

  function use(key: string) {
    saveKey(key);
    element().close();
    onChange();
  }
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const key = String(new FormData(event.target as HTMLFormElement).get("key"));
    request({ ...endpoint(), key }, ViewerDocument).then(
      () => use(key),
      (error) => setRefusal(messageOf(error)),
    );
  }

  return h(
    Fragment,
    null,
    button({ class: "plan", onClick: openKeyDialog }, viewer && savedKey() ? `${label(viewer.plan)} key` : "API key"),
    dialog(
      { "aria-labelledby": "key-heading" },
      form(
        { onSubmit: submit },
        h2({ id: "key-heading" }, "Use an API key"),
        viewer && p("", `You are on the ${viewer.plan} plan, with ${viewer.features.join(", ") || "no features"}.`),
        field("", "Key", input({ name: "key", type: "password", required: true, autocomplete: "off" })),
        refusal ? p({ class: "refusal", role: "alert" }, refusal) : p("faint", "It is kept until you close this tab."),
        div(
          "actions",
          savedKey() && button({ type: "button", onClick: () => use("") }, "Forget key"),
          button({ type: "button", onClick: () => element().close() }, "Cancel"),
          button("primary", "Use key"),
        ),
      ),
    ),
  );
}
