import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  state: [text: string, tone: "good" | "warm" | "bad" | ""];
  actions?: ComponentChildren;
  /** Those with no value are left out. */
  facts: Record<string, string | false | null>;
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
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
    {children}
  </li>
);

export type State = Props["state"];
