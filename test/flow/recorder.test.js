import { expect, onTestFinished, test, vi } from "vitest";
import { Recorder } from "../../src/jobs/run/recorder.ts";

test("an agent's last line is shown, also when it comes while earlier lines are being saved", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const saved = [];
  const shown = [];
  const append = async (_run, entries) => {
    await Promise.resolve();
    if (saved.length === 0) recorder.add({ type: "text", text: "Working" });
    saved.push(...entries);
  };
  const job = {
    archive: { append },
    engine: { addEffect: async () => void shown.push(saved.at(-1).text) },
    issue: { key: { number: 1 } },
    thread: {},
    claim: { lost: new AbortController().signal },
  };
  const recorder = new Recorder(job, 1);
  await vi.advanceTimersByTimeAsync(1900);
  recorder.add({ type: "message", text: "The prompt" });
  await vi.advanceTimersByTimeAsync(60_000);
  await recorder.close();
  expect(shown).toEqual(["The prompt", "Working"]);
});
