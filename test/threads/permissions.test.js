import { expect, test } from "vitest";
import { getState } from "../../src/threads/model/state.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { running, say } from "./running.js";

const request = (digest) => ({
  type: "permission-asked",
  thread: "12-a",
  request: { digest, tool: "Bash", detail: digest },
});

test("an /allow that was written before the request was posted grants nothing", () => {
  const simulation = running();
  simulation.apply(request("rm -r ."));
  const writtenAt = ++simulation.now;
  simulation.now += 2000;
  simulation.postNotices();
  expect(say(simulation, "allow", "", { writtenAt })).toContain("newer than your comment");
  expect(simulation.thread(0).permissions.request.answer).toBeUndefined();
});

test("/allow all lasts until the task is done", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  simulation.comment("allow", "all", 0);
  simulation.apply(request("make"));
  expect(simulation.thread(0).permissions.request).toMatchObject({
    digest: "make",
    answer: { allowed: true },
  });
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  simulation.comment("agent", "more", 0);
  simulation.perform("run/12-a");
  simulation.apply(request("make"));
  expect(getState(simulation.thread(0))).toBe("needs-you");
});

test("/stop ends a run that waits for a permission, and a late /allow does not undo it", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  expect(say(simulation, "stop", "")).toContain("Stopped `12-a`");
  simulation.comment("allow", "", 0);
  expect(simulation.thread(0).hold).toMatchObject({ stopped: true });
});

test("a request of a run that died is not left open", () => {
  const simulation = running();
  simulation.apply(request("ls"));
  for (const ending of ["crashed", "done"]) simulation.perform("run/12-a", ending);
  expect(getState(simulation.thread(0))).toBe("working");
});

test.each([
  ["spent", "budget", "50"],
  ["failed", "retry", ""],
  ["done", "snooze", "1h"],
])("a question is posted and stays open when its run ends %s, through /%s", (ending, name, text) => {
  const simulation = running();
  simulation.apply({ type: "asked", thread: "12-a", question: "Red or blue?" });
  simulation.perform("run/12-a", ending);
  expect([...simulation.outbox.values()].map(({ body }) => body).join()).toContain("Red or blue?");
  simulation.comment(name, text, 0);
  if (simulation.outbox.has("wake/12-a")) simulation.perform("wake/12-a");
  expect(formatStatus(simulation.issue)).toContain("needs-you.** The agent asks: “Red or blue?” `/agent");
  simulation.comment("agent", "blue", 0);
  expect(getState(simulation.thread(0))).toBe("queued");
  expect(simulation.thread(0).queue).toMatchObject([
    { updates: expect.stringMatching(/Red or blue[^]*answered:\s+blue/) },
  ]);
});
