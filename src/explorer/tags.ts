import { type ComponentChildren, h, type JSX, type VNode } from "preact";

type Tags = {
  [Name in keyof JSX.IntrinsicElements]: (
    classOrAttributes: string | JSX.IntrinsicElements[Name],
    ...children: ComponentChildren[]
  ) => VNode;
};

/** `p("note", text)` or `a({ href }, text)`. Children are always text or elements, never markup. */
export const tags = new Proxy({} as Tags, {
  get:
    (_, name: string) =>
    (first: string | object, ...children: ComponentChildren[]) =>
      h(name, typeof first === "string" ? { class: first || undefined } : first, ...children),
});
