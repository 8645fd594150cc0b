import "./styles/base.css";
import "./styles/parts.css";
import "./styles/forms.css";
import "./styles/cards.css";
import "./styles/history.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { useKey } from "./key/key.ts";
import { forgetAllValues } from "./navigation/history-entry.ts";

/** Another key starts everything afresh, so that nothing stays that only the last one could read. */
function Explorer() {
  forgetAllValues();
  return <App key={useKey()} />;
}

render(<Explorer />, document.body);
