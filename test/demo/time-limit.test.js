import { expect, onTestFinished, test, vi } from "vitest";
import { InterruptedError } from "../../demo/runner/exit.ts";
import { runDemo } from "../../demo/runner/run-demo.ts";
import { withScratch } from "../../demo/runner/scratch.ts";
import { MAIN, PATH } from "../support/coppice.js";

const TIME_LIMIT_MS = 10 * 60_000;

test("the tour's time limit does not end the dashboard that stays up after it", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const stop = new AbortController();
  function heading(text) {
    if (!text.includes("stays up until Ctrl-C")) return;
    vi.advanceTimersByTime(2 * TIME_LIMIT_MS);
    stop.abort(new InterruptedError("Stopped by SIGINT."));
  }
  const screen = { heading, say() {}, verbatim() {} };
  const settings = {
    main: MAIN,
    server: {},
    env: { PATH },
    serve: true,
    timeLimit: TIME_LIMIT_MS,
    screen,
    stop,
  };

  const code = await withScratch((folder) => runDemo({ ...settings, folder }, async () => true));
  expect([code, stop.signal.reason.message]).toEqual([0, "Stopped by SIGINT."]);
});
