import { expect, onTestFinished } from "vitest";
import { planBlock } from "../support/agent-tools.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { waitForCheckpoint, startRemoteWorker } from "../support/workers.js";
import { modelRequestCommand, startScriptedModel, PRICES } from "../support/model.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";

test("a run waits for a tagged worker with room, and when that dies another goes on from its checkpoint", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { timers: SHORT_TIMERS } });
  await testbed.start(["start", "--no-worker"]);
  const full = await startRemoteWorker(testbed, "full", {
    tags: "gpu",
    limits: { "free-disk": "900000TB" },
  });
  const repo = await testbed.repository({ config: { "runs-on": "gpu" } });
  const issue = await repo.labelIssue("Write two files");
  expect(await issue.shows("No worker takes new work: its disk has less than")).toContain(
    "a free worker that is tagged `gpu`",
  );

  const first = await startRemoteWorker(testbed, "first", { tags: ["GPU"], limits: { snapshot: "1s" } });
  const turn = await issue.turn();
  await turn.sh(
    "echo one > one.txt && git add . && git commit -m 'Add one' && echo two > two.txt && (sleep 987 >/dev/null 2>&1 &)",
  );
  await waitForCheckpoint(testbed, repo, issue, "sleep 987");
  await first.stop("SIGKILL");
  await turn.ended;

  const second = await startRemoteWorker(testbed, "second", { tags: "gpu" });
  const again = await issue.turn();
  expect(again.prompt).toMatch(/The worker that ran you died[^]*on another worker[^]*\n- sleep 987\n/);
  expect(again.prompt).not.toMatch(/^- .*(coppice-bridge|bwrap)/m);
  expect(await again.sh("git log -1 --format=%s; git status --short")).toBe("Add one\n?? two.txt");
  await again.finish();
  expect(await (await issue.pull()).files()).toEqual(["one.txt", "two.txt"]);
  expect(second.log).toContainEqual(
    expect.objectContaining({ thread: "1-a", repo: repo.id, run: 2, msg: "A run has ended" }),
  );
  expect(full.log.filter(({ run }) => run)).toEqual([]);
});

test("a worker that is paused past its lease and then woken changes no stored state and starts no request", async ({
  newTestbed,
}) => {
  let answer;
  const model = await startScriptedModel(() => new Promise((resolve) => (answer = resolve)));
  onTestFinished(() => model.close());
  const testbed = await newTestbed({
    fakeAgents: { first: { api: "anthropic" } },
    config: { prices: PRICES, limits: { snapshot: "1s" }, timers: SHORT_TIMERS },
    env: model.anthropic,
  });
  await testbed.start(["start", "--no-worker"]);
  const frozen = await startRemoteWorker(testbed, "frozen");
  const repo = await testbed.repository({ config: { "after-crash": "hold" } });
  const issue = await repo.labelIssue("Write a file");
  const stale = await issue.turn();
  const askInBackground = () => stale.sh(`(${modelRequestCommand("expensive")}) >/dev/null 2>&1 &`);
  await askInBackground();
  await until("the model to be asked", () => answer);
  await testbed.idle();
  frozen.signal("SIGSTOP");
  answer({ text: "Yes." });
  await askInBackground();
  await stale.print("Still here.");
  await stale.sh("touch stale.txt");

  await startRemoteWorker(testbed, "fresh");
  expect(await issue.reply()).toContain("Its worker died, and `after-crash` is `hold`.");
  // The request that was in flight is charged by its size: 61 characters are 16 tokens.
  await issue.shows("| Tokens | 16 in, 0 out |");
  await issue.ask("/resume");
  await (await issue.turn()).does("touch fresh.txt");
  const pull = await issue.pull();
  await issue.reaches("in-review");
  const idle = () => testbed.withRedis(async (redis) => (await redis.zcard("coppice:due")) === 0);
  await until("all to be done", async () => (await testbed.idle()) && idle());

  // The worker registry, the queues and the counters are about the worker itself.
  const stored = () =>
    testbed.withRedis(async (redis) => {
      const keys = (await redis.keys("coppice:*")).filter(
        (key) => !/^coppice:(bull:|workers|harnesses|counters)/.test(key),
      );
      return Object.fromEntries(
        await Promise.all(keys.map(async (key) => [key, (await redis.dumpBuffer(key))?.toString("hex")])),
      );
    });
  const requests = [];
  const before = await stored();
  const ttls = await testbed.withRedis((redis) =>
    Promise.all(Object.keys(before).map((key) => redis.pttl(key))),
  );
  const longLived = Object.keys(before).filter((_key, index) => ttls[index] === -1 || ttls[index] > 300_000);
  const restore = testbed.github.intercept((call, next) => (requests.push(call), next()));
  frozen.signal("SIGCONT");
  await until("the woken worker to give up its job", () =>
    frozen.log.some(({ msg }) => msg === "This worker has lost a job to another"),
  );
  expect(await frozen.stop()).toBe(0);
  restore();
  expect(requests).toEqual([]);
  expect(model.requests).toHaveLength(1);
  const after = await stored();
  expect(before).toMatchObject(after);
  expect(longLived.filter((key) => !(key in after))).toEqual([]);
  expect(await pull.files()).toEqual(["fresh.txt"]);
});

test("a stall of Redis that is shorter than a lease fails no run, and no webhook is acknowledged in it", async ({
  newTestbed,
}) => {
  const model = await startScriptedModel(() => ({ text: "Fine." }));
  onTestFinished(() => model.close());
  const testbed = await newTestbed({
    fakeAgents: { first: { api: "anthropic" } },
    config: { prices: PRICES },
    env: model.anthropic,
  });
  await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  await testbed.idle();

  await testbed.withRedis((redis) => redis.client("PAUSE", 7500));
  await Promise.all([turn.attempt(modelRequestCommand("expensive")), issue.label("bug")]);
  await testbed.github.idle();
  expect(testbed.github.deliveries.at(-1)).toMatchObject({ event: "issues", status: 500 });
  // A lease that was close to its renewal expires in the stall, and then another run goes on.
  const last = await Promise.race([
    turn.sh("true").then(() => turn),
    turn.ended.then(() => issue.turn()),
  ]).catch(() => issue.turn());
  await last.does("touch file");
  await issue.reaches("in-review");
});

test("with limits.drain, a worker that is asked to stop lets its agent finish", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  await testbed.start(["start", "--no-worker"]);
  const leaving = await startRemoteWorker(testbed, "leaving", { limits: { drain: "2m" } });
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  leaving.signal("SIGTERM");
  await until("the worker to begin its stop", () =>
    leaving.log.some(({ msg }) => msg.startsWith("Stopping")),
  );
  await turn.does("touch file");
  expect(await leaving.ended).toBe(0);

  await startRemoteWorker(testbed, "next");
  expect(await (await issue.pull()).files()).toEqual(["file"]);
  expect(repo.turns()).toHaveLength(1);
});

test("a task's own tag sends it to its worker", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const local = await testbed.start();
  const remote = await startRemoteWorker(testbed, "remote", { tags: "gpu", concurrency: 1 });
  const repo = await testbed.repository();
  const tasks = [
    { id: "train", do: "Train it", owns: ["model*"], "runs-on": "gpu" },
    { id: "docs", do: "Describe it", owns: ["docs*"] },
  ];
  const issue = await repo.labelIssue("Two parts", { body: planBlock({ tasks }) });
  await Promise.all([issue.turn("a"), issue.turn("b")]);
  const getStartedThreads = ({ log }) =>
    log.filter(({ msg }) => msg === "A run has started").map(({ thread }) => thread);
  await expect.poll(() => [getStartedThreads(remote), getStartedThreads(local)]).toEqual([["1-a"], ["1-b"]]);
});

test("with share-credentials: false, the server does not offer the App's key", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const offers = async () =>
    (await testbed.withRedis((redis) => redis.pubsub("CHANNELS", "*credentials:wanted"))).length;
  const sharing = await testbed.start(["start", "--no-worker"]);
  expect(await offers()).toBe(1);
  await sharing.stop();
  await testbed.configure({ "share-credentials": false });
  await testbed.start(["start", "--no-worker"]);
  expect(await offers()).toBe(0);
});
