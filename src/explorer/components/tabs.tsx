interface Tab {
  text: string;
  href: string;
  isCurrent: boolean;
}

/** Links, of which one is the present address. */
export const Tabs = ({ label, tabs, class: name = "segments" }: { label: string; tabs: Tab[]; class?: string }) => (
  <nav class={name} aria-label={label}>
    {tabs.map(({ text, href, isCurrent }) => (
      <a key={text} href={href} aria-current={isCurrent}>
        {text}
      </a>
    ))}
  </nav>
);
