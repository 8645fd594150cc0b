import type { ComponentChildren } from "preact";

/** By name. Those with no value are left out. */
export type Facts = Record<string, ComponentChildren>;

export const FactList = ({ facts, class: className }: { facts: Facts; class?: string }) => (
  <dl class={className}>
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
);
