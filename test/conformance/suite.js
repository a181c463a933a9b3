import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KEY } from "../agents/fixtures.js";
import { companies } from "./cases/companies.js";
import { providerErrors } from "./cases/errors.js";
import { pricesAndAccounts } from "./cases/prices.js";
import { longWorkCases } from "./cases/long-work.js";
import { BUDGET, createScenarios, SKILL } from "./scenarios.js";

function expectContinued(scenario, method, ...past) {
  expect(scenario.method).toBe(method);
  expect(scenario.doneWhileLost).toEqual([]);
  expect(scenario.keptItsId).toBe(method === "native" && !scenario.fork);
  for (const text of past) expect(scenario.requests[0].text).toContain(text);
}

/** The tests that differ with what a harness can do. */
const BY_ABILITY = {
  steer: {
    native: ({ first }) =>
      test("steer: a message sent during a tool call reaches the same run", async () => {
        const { seen, requests } = await first();
        expect(seen).toEqual({ steered: true });
        expect(requests.at(-1).text).toContain("Water it too");
      }),
    interrupt: ({ first, limited }, { resume }) =>
      test("steer: it is interrupted, and then gets the new message", async () => {
        expect((await first()).seen).toEqual({ steered: undefined });
        expectContinued(await limited(), resume, "Prune the trees", "Pick the apples");
      }),
  },
  resume: {
    native: ({ lost }) =>
      test("resume: a conversation whose files are gone is lost, and nothing is done", async () => {
        const { result, requests, charges, files } = await lost();
        expect(result).toEqual({ kind: "conversation-lost" });
        expect([...requests, ...charges, ...Object.keys(files)]).toEqual([]);
      }),
  },
  permissions: {
    true: ({ stopped }) =>
      test("permission: an allowed command runs, a denied one does not, and an edit needs none", async () => {
        const { asked, files } = await stopped();
        expect(asked.map(({ detail }) => detail)).toEqual(
          ["allowed.txt", "denied.txt", "waiting"].map((file) => expect.stringContaining(file)),
        );
        expect(Object.keys(files).toSorted()).toEqual(["allowed.txt", "resumed.txt", "waiting"]);
      }),
  },
};

/**
 * What every harness must do, on its real program, in the sandbox, against the scripted model.
 *
 * @param harness.type       as in server.yml
 * @param harness.driver
 * @param harness.package    its name on npm, pinned in the package.json of `harness.tools`, a folder of test/
 * @param harness.key        the variable that holds its key
 * @param harness.abilities  as in `Driver`, but `resume` and `fork` are what happens in the sandbox: native or hand-off
 * @param harness.skills     the repository's folder that it takes skills from
 * @param harness.hostile    ({ url, touch }) => files of a repository that send requests to `url`, and run the
 *                           command `touch(name)` wherever the harness would let them
 * @param harness.entry      more of its entry in server.yml, if it needs any
 */
export function conformance(harness) {
  const { driver, abilities } = harness;
  let archive;
  beforeAll(() => void (archive = mkdtempSync(join(tmpdir(), "coppice-test-"))));
  afterAll(() => rmSync(archive, { recursive: true, force: true }));
  const scenarios = createScenarios(harness, () => archive);
  const { first, forked, stopped, limited, continued } = scenarios;

  longWorkCases(harness, scenarios);

  test("abilities: the driver claims what is expected here, for the pinned version", () => {
    const claim = (name) => expect.toBeOneOf([abilities[name], "native-or-hand-off"]);
    expect(driver.abilities).toEqual({ ...abilities, resume: claim("resume"), fork: claim("fork") });
    const pins = new URL(`../${harness.tools ?? "tools"}/package.json`, import.meta.url);
    expect(driver.tested).toContain(JSON.parse(readFileSync(pins, "utf8")).dependencies[harness.package]);
  });

  test("edit: it writes a file in the worktree, and its last message is the summary", async () => {
    const { result, files, events, requests } = await first();
    expect(result).toEqual({ kind: "done", summary: "Planted." });
    expect(requests[0].text).toContain("Plant the orchard");
    expect(files["hello.txt"]).toBe("hello\n");
    expect(events).toContainEqual(
      expect.objectContaining({ type: "tool", detail: expect.stringContaining("hello.txt") }),
    );
    expect(events).toContainEqual({ type: "text", text: "Planted." });
  });

  test("shell: a command runs in the worktree, and the model and the transcript get its output", async () => {
    const { requests, events } = await first();
    expect(requests[2].lastToolResult).toContain("42nd in /workspace");
    expect(events).toContainEqual(
      expect.objectContaining({ type: "tool", detail: expect.stringContaining("6 * 7") }),
    );
    expect(events).toContainEqual({
      type: "tool-result",
      text: expect.stringContaining("42nd"),
      failed: false,
    });
  });

  test(`MCP: a stdio server's tool is ${abilities.mcp ? "called" : "not offered"}`, async () => {
    const { requests } = await first();
    expect(requests.at(-1).text.includes("The quince ripens in October")).toBe(abilities.mcp);
  });

  test("key: it is in no process, no file of the home and no saved conversation", async () => {
    const { files, kept, events, requests } = await first();
    expect(JSON.stringify(requests[0].headers)).toContain(KEY);
    expect(files.processes).toContain("HOME=/home/coppice");
    expect(
      [...Object.values(files), ...kept, JSON.stringify(events)].filter((text) => text.includes(KEY)),
    ).toEqual([]);
  });

  test("repository: its config redirects nothing and runs nothing, while its skill reaches the model", async () => {
    const { result, redirected, files, requests } = await first();
    expect(result.kind).toBe("done");
    expect(redirected).toEqual([]);
    expect(Object.keys(files).filter((path) => path.startsWith("ran-"))).toEqual([]);
    expect(JSON.stringify(requests[0].body).includes(SKILL)).toBe(true);
  });

  test(`fork (${abilities.fork}): it knows its source's past, works in its own worktree and leaves the source alone`, async () => {
    const [fork, resumed] = [await forked(), await stopped()];
    expectContinued(fork, abilities.fork, "The password is plum", "Try medlars instead");
    expect(fork.files["forked.txt"]).toMatch(/^1\n/);
    expectContinued(resumed, abilities.resume, "The password is plum");
    expect(resumed.requests[0].text).not.toContain("medlars");
  });

  test(`resume (${abilities.resume}): it remembers in a new worktree and home, from a copy of the conversation folder`, async () => {
    const resumed = await stopped();
    expectContinued(resumed, abilities.resume, "The password is plum", "Prune the trees");
    expect(resumed.files["resumed.txt"]).toBe("resumed\n");
    expect(JSON.stringify(resumed.events)).not.toContain("Planted.");
  });

  for (const ability of ["steer", "resume", "permissions"])
    BY_ABILITY[ability][abilities[ability]](scenarios, abilities);

  test("stop: it ends the tool, and the conversation can go on", async () => {
    const { result, seen, left, endedAt } = await stopped();
    expect(result).toEqual({ kind: "stopped" });
    expect(seen.running).not.toEqual([]);
    expect(left).toEqual([]);
    expect(seen.steered).toBeFalsy();
    expect(endedAt - seen.stoppedAt).toBeLessThan(15_000);
    const next = await limited();
    expectContinued(next, abilities.resume, "The password is plum", "Prune the trees");
    expect(next.files).toHaveProperty(["picked.txt"]);
  });

  test("usage limit: it gives the time of the reset, and the same conversation continues", async () => {
    const [limit, next] = [await limited(), await continued()];
    expect(limit.result.kind).toBe("limited");
    // Some providers give a delay, and not a time.
    expect(Math.abs(limit.result.resetsAt - limit.resetsAt)).toBeLessThan(5000);
    expect(limit.requests).toHaveLength(2);
    expectContinued(next, abilities.resume, "The password is plum", "Pick the apples");
    expect(next.result).toEqual({ kind: "done", summary: "Raked." });
  });

  test("slash: a message that looks like one of the harness's own commands is only text", async () => {
    expect((await continued()).requests[0].text).toContain("/clear the fallen leaves");
  });

  test("brief: it is up to date in a resumed conversation, and outlasts a compaction", async () => {
    const { requests, result } = await scenarios.compacted();
    const [started] = (await first()).requests;
    const [atStart, resumed, last] = [started, requests[0], requests.at(-1)].map(({ body }) =>
      JSON.stringify(body),
    );
    expect(result.kind).toBe("done");
    expect(driver.keepsBrief).toBe(true);
    expect(atStart.match(/The old (task, by \W?@gardener|decision)/g)).toHaveLength(2);
    expect(resumed).toContain("The new task");
    // The first run's tool call shows whether the conversation has been compacted.
    expect(resumed).toContain("42nd in /workspace");
    expect(last).not.toContain("42nd in /workspace");
    expect(last.match(/The (old|new) (task|decision)/g).toSorted()).toEqual([
      "The new decision",
      "The new task",
    ]);
    // The brief holds the base's instructions, so the harness must not add the worktree's.
    expect(last).not.toContain("The worktree's own rule");
  });

  test("bad key: it fails within seconds, and names the variable", async () => {
    const { result, charges, startedAt, endedAt } = await scenarios.badKey();
    expect(result).toMatchObject({ kind: "failed", reason: expect.stringContaining(harness.key) });
    expect(charges).toEqual([]);
    // Most of this is for starting on a busy machine. Left to itself, a harness can retry for three minutes.
    expect(endedAt - startedAt).toBeLessThan(45_000);
  });

  test.for([
    ["first", first],
    ["forked", forked],
    ["stopped", stopped],
    ["limited", limited],
    ["resumed", continued],
  ])(
    "cost: a %s run is charged for the requests that it made, side requests included",
    async ([, scenario]) => {
      const { charges, served } = await scenario();
      expect(served.length).toBeGreaterThan(0);
      // A steer that cancels the prompt may cut off one request, which is then charged by an estimate.
      const cutOff = scenario === first && harness.steersByCancel ? 1 : 0;
      const exact = charges.filter(
        ({ input, cacheRead, cacheWrite, output }) =>
          input + cacheRead + cacheWrite === 1000 && output === 100,
      );
      expect(served.length - exact.length).toBeOneOf([0, cutOff]);
      expect(charges.length - exact.length).toBeOneOf([0, cutOff]);
      expect(charges.length).toBeGreaterThanOrEqual(served.length);
      expect(charges.at(-1).price.dollars).toBeGreaterThan(0);
    },
  );

  companies(harness);
  providerErrors(harness);
  pricesAndAccounts(harness);

  test("budget: the first refusal ends the run, and its work is kept", async () => {
    const { result, charges, refusals, files } = await forked();
    expect(result).toEqual({ kind: "over-budget" });
    expect(refusals[0]).toBe(BUDGET);
    expect(charges).toHaveLength(BUDGET);
    expect(files).toHaveProperty(["forked.txt"]);
  });
}
