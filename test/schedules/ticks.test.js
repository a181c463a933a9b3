import { expect } from "vitest";
import { stringify } from "yaml";
import { getToolsCommand } from "../support/agent-tools.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { FAR_CRON as cron, tick } from "./tick.js";

const CONFIG = ".github/coppice.yml";
const deps = { cron, timezone: "Europe/Berlin", task: "Update the dependencies.\n\nAsk @stranger first." };
const buildConfig = (schedules) => stringify({ verify: "none", together: { enabled: false }, schedules });

test("two workers keep a repository's schedules, through commands, agents, config errors and a worker's death", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { timers: SHORT_TIMERS } });
  const server = await testbed.start();
  const worker = await testbed.start(["worker"]);
  const docs = { cron, task: "Fix the docs.", title: "Docs", harness: "second", notify: "stranger" };
  const odd = { cron, task: "Do something.", harness: "third" };
  const repo = await testbed.repository({ config: buildConfig({ deps, docs, odd }) });
  const manual = await repo.openIssue("Housekeeping");
  const titles = async () => {
    await testbed.idle();
    const { data } = await repo.as().rest.issues.listForRepo({ ...repo.at, state: "all" });
    return data
      .toSorted((a, b) => a.number - b.number)
      .map(({ title }) => title.replace(/ \([\d-]{10}\)$/, ""));
  };
  const reads = () => testbed.github.exchanges.filter(({ path }) => path.includes("coppice.yml")).length;

  // The push alone has set the timer. The agent gets the task as it was written, and may not run schedules.
  await tick(repo, "deps");
  const first = repo.issue(2);
  const turn = await first.turn();
  const tools = getToolsCommand(turn);
  expect(turn.prompt).toContain(deps.task);
  expect(turn.prompt).toContain("## Your request, from the schedule `deps`\n");
  expect((await first.get()).body).not.toMatch(/@\w/);
  expect(await turn.attempt(`${tools} run_schedule --name docs`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("A schedule opened this issue"),
  });
  await tick(repo, "deps");
  expect(await manual.ask("/schedule list")).toMatch(
    /`deps` .* Europe\/Berlin \| \d{4}-\d\d-01 09:00 \| active; .* #2 had not ended \| #2 \|/,
  );
  expect(await titles()).toEqual(["Housekeeping", "Update the dependencies"]);

  // An agent that a person started may.
  await manual.label();
  const manualTurn = await manual.turn();
  const own = getToolsCommand(manualTurn);
  expect(await manualTurn.sh(`${own} list_schedules`)).toMatch(/#2 \|[^]*The task of docs:\nFix the docs/);
  expect((await manualTurn.attempt(`${own} run_schedule --name deps`)).stderr).toContain("#2 has not ended");
  await manualTurn.sh(`${own} run_schedule --name docs`);
  expect(await manual.reply()).toMatch(/^At the request of thread `1-a`, opened #3 for schedule `docs`/);
  const second = await repo.turn(3);
  expect(second.harness).toBe("second");
  await Promise.all([manual.close(), repo.issue(3).close(), manualTurn.ended, second.ended]);

  await turn.finish("All is up to date.");
  expect(await first.reply()).toMatch(/^@maintainer Thread `2-a` needs you/);

  expect(await first.ask("/schedule run odd")).toMatch(
    /^Opened #4 .* Nothing was started. There is no harness `third`/,
  );

  await testbed.idle();
  const before = reads();
  await repo.push({ "README.md": "Changed.\n" });
  await testbed.idle();
  expect([before > 0, reads()]).toEqual([true, before]);

  // A tick waits for the config to be fixed.
  await repo.push({ [CONFIG]: buildConfig({ deps: { ...deps, cron: "0 25 * * *" }, docs, odd }) });
  await tick(repo, "odd");
  expect((await titles()).slice(4)).toEqual([expect.stringContaining("Schedules wait for mistakes")]);
  expect((await repo.issue(5).get()).body).toMatch(/@maintainer [^]*coppice.yml:6: `schedules.deps.cron`/);
  await repo.push({ [CONFIG]: buildConfig({ docs, odd }) });
  await testbed.until("the tick that waited", async () => (await titles())[5] === "Do something");
  expect((await repo.issue(5).get()).state).toBe("closed");

  // Issues on which nothing could start count as unattended too.
  await tick(repo, "odd");
  await tick(repo, "odd");
  expect(await repo.issue(7).reply()).toMatch(
    /^@maintainer Schedule `odd` has paused itself.* #4, #6, #7 are open/,
  );

  // One worker is paused while the other takes a tick, and dies before it learns the issue's number.
  const restore = testbed.github.intercept(async ({ method, path }, next) => {
    const response = await next();
    if (method === "POST" && path.endsWith("/issues")) await worker.stop("SIGKILL");
    return response;
  });
  await tick(repo, "docs", () => server.signal("SIGSTOP"));
  await worker.ended;
  restore();
  server.signal("SIGCONT");
  await repo.turn(8);
  expect((await titles()).slice(7)).toEqual(["Docs"]);
  expect((await repo.issue(8).get()).body).toMatch(/`stranger`, has no write access[^]*maintainer is told/);
  expect(await first.ask("/schedule pause docs")).toContain("Schedule `docs` is paused");
  expect(await first.ask("/schedule")).toMatch(
    /--- \|\n\| `docs` .* \| none \| paused by maintainer \| #8 \|\n/,
  );
  expect(repo.untakenTurns()).toEqual([]);
});
