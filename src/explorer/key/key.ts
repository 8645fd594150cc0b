// The key never enters a URL. Tabs hand it to each other, so it reaches the disk only if its owner asks for that.
import { createStore } from "../store.ts";

/** One origin may serve several Tidemarks. */
const NAME = `tidemark.key ${new URL(".", location.href).pathname}`;

const key = createStore(localStorage.getItem(NAME) ?? sessionStorage.getItem(NAME) ?? "");
const tabs = new BroadcastChannel(NAME);

export const savedKey = key.get;
export const useKey = key.use;

function adopt(text: string) {
  if (text === key.get()) return;
  sessionStorage.setItem(NAME, text);
  key.set(text);
}

/** For all open tabs. An empty key is none. */
export function saveKey(text: string, { onDevice = false } = {}) {
  if (onDevice) localStorage.setItem(NAME, text);
  else localStorage.removeItem(NAME);
  tabs.postMessage({ key: text });
  adopt(text);
}

// A message without a key asks for it.
tabs.onmessage = ({ data }: MessageEvent<{ key?: string }>) => {
  if (data.key !== undefined) adopt(data.key);
  else if (key.get()) tabs.postMessage({ key: key.get() });
};
if (!key.get()) tabs.postMessage({});
