// Loaded into each measured process. Reports its memory on descriptor 3, when signalled and at its exit.
import { readFileSync, writeSync } from "node:fs";

function report() {
  const status = readFileSync("/proc/self/status", "utf8");
  const megabytes = (name) => (Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1]) * 1024) / 1e6;
  writeSync(3, `${JSON.stringify({ residentMb: megabytes("VmRSS"), peakMb: megabytes("VmHWM") })}\n`);
}

process.on("exit", report).on("SIGUSR2", () => {
  globalThis.gc();
  // Freed pages go back to the system in the background.
  setTimeout(report, 300);
});
