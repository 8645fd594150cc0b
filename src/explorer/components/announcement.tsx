import "./announcement.css";
import { createStore } from "../store.ts";

const SHOWN_MS = 6000;
const message = createStore("");
let timer = 0;

/** Says that something was done, also to a screen reader. */
export function announce(text: string) {
  message.set(text);
  clearTimeout(timer);
  timer = window.setTimeout(() => message.set(""), SHOWN_MS);
}

export const Announcement = () => (
  <p class="announcement" aria-live="polite">
    {message.use()}
  </p>
);
