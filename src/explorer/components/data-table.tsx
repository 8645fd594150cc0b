import "./data-table.css";
import type { ComponentChildren } from "preact";

/** A table that scrolls sideways where it does not fit, by keyboard too. */
export const DataTable = ({ label, children }: { label: string; children: ComponentChildren }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
  <section class="data-table" aria-label={label} tabIndex={0}>
    <table>{children}</table>
  </section>
);

export const Headings = ({ names }: { names: string[] }) => (
  <thead>
    <tr>
      {names.map((name) => (
        <th key={name} scope="col">
          {name}
        </th>
      ))}
    </tr>
  </thead>
);
