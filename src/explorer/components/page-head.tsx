import "./page-head.css";
import type { ComponentChildren } from "preact";
import { useTitle } from "../navigation/address.ts";

interface Props {
  title: string;
  /** The page above this one. */
  parent?: { text: string; href: string };
  lead?: ComponentChildren;
  /** Stand at the far end. */
  children?: ComponentChildren;
}

/** A screen's heading, which is also the window's title. */
export function PageHead({ title, parent, lead, children }: Props) {
  useTitle(title);
  return (
    <div class="page-head">
      <div>
        {parent && (
          <a class="parent" href={parent.href}>
            {parent.text}
          </a>
        )}
        <h1>{title}</h1>
        {lead && <p class="faint">{lead}</p>}
      </div>
      {children && <div class="toolbar">{children}</div>}
    </div>
  );
}
