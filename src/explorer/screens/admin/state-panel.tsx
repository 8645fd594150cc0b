import type { ComponentChildren } from "preact";
import { FactList, type Facts } from "../../components/fact-list.tsx";

interface Props {
  title: string;
  state: [text: string, tone: "good" | "warm" | "bad" | ""];
  actions?: ComponentChildren;
  facts: Facts;
  children?: ComponentChildren;
}

/** An item of a `.cards` list: how one source, webhook or erasure stands. */
export const StatePanel = ({ title, state: [text, tone], actions, facts, children }: Props) => (
  <li class="panel state">
    <div class="toolbar">
      <h2>{title}</h2>
      <span class="total">
        <span class={`badge ${tone}`}>{text}</span>
      </span>
      {actions}
    </div>
    <FactList facts={facts} />
    {children}
  </li>
);

export type State = Props["state"];
