import { expect, test } from "vitest";
import { decide } from "../../src/commands/shared/decide.ts";
import { EFFECTS } from "../../src/effects.ts";
import { effectKey } from "../../src/engine/queue/policy.ts";
import { effectSchema } from "../../src/threads/model/effects.ts";
import { decideRepository, parseRepository } from "../../src/threads/repository/decide.ts";
import { getIssueStatus } from "../../src/threads/repository/schedules/issue-status.ts";
import { scheduledIssue, scheduledTitle } from "../../src/threads/wording/repository/schedules.ts";
import { comment, config, labelled } from "../threads/inputs.js";

const HOUR = 3600_000;
const DAY = 24 * HOUR;
const DEPS = { name: "deps", cron: "0 9 * * *", timezone: "UTC", task: "Update.", digest: "1" };
const BROKEN = { problems: ["coppice.yml:3: wrong"], hasSchedules: true };
const configWith = (...schedules) => ({ config, schedules });

/** A repository's document with a clock, an outbox in which the latest effect of a key wins, and its issues. */
function calendar(...schedules) {
  const outbox = new Map();
  const take = (type) => {
    const due = [...outbox].filter(([, { effect, at = 0 }]) => effect.type === type && at <= self.now);
    for (const [key] of due) outbox.delete(key);
    return due.map(([, { effect }]) => effect);
  };
  const look = () => ({ readAt: self.now, reading: self.file, issueStatuses: structuredClone(self.issues) });
  const self = {
    now: Date.parse("2027-01-04T08:00Z"),
    file: configWith(...schedules),
    /** The status of each new issue. */
    fate: { busy: false, unattended: false },
    issues: [],
    take,
    look,
    state: (name = "deps") => self.document.scheduling.schedules.find((one) => one.name === name),
    tell(event) {
      const decision = decideRepository(self.document, { ...event, installation: 1 }, self.now);
      if (!decision) return;
      self.document = parseRepository(JSON.stringify(decision.document));
      for (const { effect, at } of decision.effects)
        outbox.set(effectKey(EFFECTS, effect), { effect: effectSchema.parse(effect), at });
    },
    push(file, pusher = "maintainer") {
      self.file = file;
      self.tell({ type: "schedules-read", ...look(), pusher });
    },
    open: () =>
      take("open-scheduled-issue").map((effect) => {
        const issue = self.issues.push({ number: self.issues.length + 1, ...self.fate });
        self.tell({
          type: "scheduled-issue-opened",
          name: effect.schedule.name,
          id: effect.id,
          issue,
          askedBy: effect.owner,
        });
        return effect;
      }),
    /** Moves the clock, fires the timers that are then due, and returns the effects that open issues. */
    pass(time) {
      self.now += time;
      for (const { id: name } of take("tick"))
        if (self.state(name)?.next)
          self.tell({ type: "ticked", ...look(), name, due: self.state(name).next });
      return self.open();
    },
    ask(verb, name, more) {
      const request = {
        id: "1",
        at: self.now,
        by: "maintainer",
        issue: 99,
        replyTo: { number: 99 },
        verb,
        name,
        ...more,
      };
      self.tell({ type: "schedule-asked", ...look(), request });
      return take("notice")[0]?.body;
    },
  };
  self.push(self.file);
  return self;
}

test("a repository with no schedules gets no document, even from a config with mistakes", () => {
  const repo = calendar();
  repo.push({ ...BROKEN, hasSchedules: false });
  expect(repo.document).toBeUndefined();
  expect(repo.ask("list")).toContain("config has mistakes");
  repo.file = configWith();
  expect(repo.ask("run", "deps")).toContain("has no schedules. Add one");
});

test("a tick fires on time and once, and so do all the ticks that were missed", () => {
  const repo = calendar(DEPS);
  expect(repo.pass(HOUR - 1)).toEqual([]);
  const due = repo.state().next;
  expect(repo.pass(1)).toMatchObject([{ schedule: { task: "Update." }, owner: "maintainer" }]);
  repo.tell({ type: "ticked", ...repo.look(), name: "deps", due });
  expect(repo.open()).toEqual([]);

  expect(repo.pass(30 * DAY + HOUR)).toHaveLength(1);
  expect(repo.pass(HOUR)).toEqual([]);
  expect(repo.ask("list")).toContain("| `deps` | `0 9 * * *` | UTC | 2027-02-04 09:00 | active | #2 |");
  expect(JSON.stringify(repo.document)).not.toContain("Update.");
});

test("a tick obeys the config as it is then, even if its push was missed", () => {
  const repo = calendar(DEPS);
  repo.file = configWith({ ...DEPS, task: "Upgrade." });
  expect(repo.pass(HOUR)).toMatchObject([{ schedule: { task: "Upgrade." } }]);
  repo.file = configWith({ ...DEPS, cron: "0 11 * * *" });
  expect(repo.pass(DAY)).toEqual([]);
  expect(repo.pass(2 * HOUR)).toHaveLength(1);
  repo.file = configWith();
  expect(repo.pass(DAY)).toEqual([]);
  expect(repo.state()).toBeUndefined();
});

test("an older read of the config does not bring back a schedule that was removed", () => {
  const repo = calendar(DEPS);
  repo.now += HOUR;
  const late = { type: "ticked", ...repo.look(), name: "deps", due: repo.state().next };
  repo.now += 1;
  repo.push(configWith());
  repo.tell(late);
  expect([repo.state(), repo.open()]).toEqual([undefined, []]);
});

test("a schedule belongs to whoever pushed a change to it, and not to the rest of the file", () => {
  const repo = calendar(DEPS);
  repo.push(configWith(DEPS, { ...DEPS, name: "docs" }), "writer");
  expect([repo.state().owner, repo.state("docs").owner]).toEqual(["maintainer", "writer"]);
  repo.file = configWith({ ...DEPS, digest: "2" });
  repo.ask("list");
  repo.push(repo.file, "writer");
  expect(repo.state().owner).toBe("writer");
});

test.for(["heard of", "missed"])("ticks wait for mistakes to be fixed, by a push that is %s", (how) => {
  const repo = calendar(DEPS, { ...DEPS, name: "docs" });
  repo.ask("pause", "docs");
  const sound = repo.file;
  repo.file = BROKEN;
  expect(repo.pass(HOUR)).toEqual([]);
  expect(repo.take("alarm")).toHaveLength(1);
  expect(repo.document.scheduling.alarm.tell).toEqual(["maintainer"]);
  expect([...repo.pass(DAY), ...repo.take("alarm")]).toEqual([]);
  expect(repo.ask("list")).toMatch(/waits for the config[^]*coppice.yml:3: wrong/);
  expect(repo.ask("run", "deps")).toContain("config has mistakes");

  if (how === "missed") repo.file = sound;
  else repo.push(sound);
  expect(repo.pass(how === "missed" ? DAY : 0)).toMatchObject([{ schedule: { name: "deps" } }]);
  expect(repo.pass(HOUR)).toEqual([]);
  expect(repo.take("alarm")).toHaveLength(1);
  expect(repo.state("docs").paused).toEqual({ by: "maintainer" });
});

test("a tick is skipped while the last issue is worked on, or still being opened", () => {
  const repo = calendar(DEPS);
  repo.fate.busy = true;
  repo.ask("run");
  expect(repo.ask("run")).toContain("being opened");
  expect(repo.pass(HOUR)).toMatchObject([{ asked: { by: "maintainer" } }]);
  expect(repo.pass(DAY)).toEqual([]);
  expect(repo.ask("list")).toContain("it last opened no issue: the work on #1 had not ended");
  repo.issues[0].busy = false;
  expect(repo.pass(DAY)).toHaveLength(1);
});

test("three unattended issues pause a schedule until a person resumes it", () => {
  const repo = calendar(DEPS);
  const week = () => Array.from({ length: 7 }, () => repo.pass(DAY)).flat();
  repo.fate.unattended = true;
  repo.pass(DAY);
  repo.issues[0].unattended = false;
  for (let day = 0; day < 3; day++) repo.pass(DAY);
  expect(repo.ask("run", "deps", { agent: "9-a" })).toMatch(/Only a person .* #2, #3, #4/);
  expect(week()).toEqual([]);
  expect(repo.take("paused-notice")).toMatchObject([
    {
      issue: 4,
      body: expect.stringMatching(/^@maintainer .* paused itself, because its issues #2, #3, #4 are open/),
    },
  ]);

  repo.push(configWith({ ...DEPS, cron: "0 10 * * *" }));
  expect(week()).toEqual([]);
  expect(repo.ask("run", "deps", { agent: "9-a" })).toContain("is paused");
  expect(repo.ask("resume")).toContain("is resumed");
  expect(repo.pass(0)).toEqual([]);
  expect(week()).toHaveLength(3);
});

test("a tick that fails sets the next timer, until ten have failed in a row", () => {
  const repo = calendar(DEPS);
  for (let day = 0; day < 12; day++) {
    repo.now += DAY;
    for (const { id: name } of repo.take("tick"))
      if (repo.state().next)
        repo.tell({ type: "tick-failed", name, due: repo.state().next, reason: "Not Found" });
  }
  expect(repo.ask("list")).toContain("| none | paused itself: 10 attempts in a row failed (Not Found) |");
});

test("commands name what they could mean, and a late one undoes no later one", () => {
  const repo = calendar(DEPS, { ...DEPS, name: "changelog" });
  expect(repo.ask("pause")).toContain("Name one, as in `/schedule pause deps`");
  expect(repo.ask("run", "chnagelog")).toContain("Did you mean `/schedule run changelog`?");
  expect(repo.ask("run", "constructor")).toContain("The schedules are `deps`, `changelog`.");
  expect(repo.ask("list", "deps")).not.toContain("changelog");
  expect(repo.ask("resume", "deps")).toContain("is not paused");
  expect(repo.ask("pause", "deps", { at: repo.now - 1 })).toContain("stays active");
  repo.ask("pause", "deps");
  expect(repo.pass(HOUR)).toMatchObject([{ schedule: { name: "changelog" } }]);
  expect(repo.ask("run", "deps")).toBeUndefined();
  expect(repo.open()).toMatchObject([{ schedule: { name: "deps" } }]);
});

test.for([
  ["", { verb: "list" }],
  ["Pause `Deps`.\nIt is too noisy.", { verb: "pause", name: "deps" }],
  ["puase deps", { body: expect.stringContaining("Did you mean `/schedule pause`?") }],
  [
    "every monday",
    { body: expect.stringContaining("are added and changed in the repository's own config file") },
  ],
  ["run deps docs", { body: expect.stringContaining("one name") }],
])("/schedule %j", ([text, effect]) => {
  expect(decide(undefined, comment("schedule", text), 5).effects).toMatchObject([{ effect }]);
});

test("an issue is busy until its threads are idle, and unattended until a person acts", () => {
  const after = (issue, ...command) => decide(issue, comment(...command), 5).document;
  const queued = decide(undefined, labelled(), 2).document;
  const inState = (hold) => ({ ...queued, threads: [{ ...queued.threads[0], hold }] });
  const getStatus = (issue, open = true) => Object.values(getIssueStatus(12, open, issue)).slice(1);
  expect(getStatus(queued)).toEqual([true, true]);
  expect(getStatus(inState({ state: "limited" }))).toEqual([true, true]);
  expect(getStatus(inState({ state: "failed" }))).toEqual([false, true]);
  expect(getStatus(after(queued, "agent", "And the docs."))).toEqual([true, false]);
  expect(getStatus(after(queued, "settle", ""))).toEqual([false, false]);
  expect(getStatus(queued, false)).toEqual([false, false]);
  expect(getStatus(undefined)).toEqual([false, true]);
});

test("a task pings no one and closes nothing, and its title has the local date", () => {
  const task = "Ask @stranger, fixes #1.\n/stop";
  const [effect] = calendar({ ...DEPS, task, timezone: "Pacific/Honolulu" }).pass(DAY);
  expect(scheduledTitle(effect).replaceAll("\u2060", "")).toBe("Ask @stranger, fixes #1 (2027-01-04)");
  for (const text of [scheduledTitle(effect), scheduledIssue(effect, "maintainer")])
    expect(text).not.toMatch(/@\w|fixes #1|^\/stop/m);
});
