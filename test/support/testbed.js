import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { stringify } from "yaml";
import { startGitHub } from "../../demo/github/start.ts";
import { createClients } from "./client.js";
import { runCoppice } from "./coppice.js";
import { startFakeAgents } from "./fake-agents.js";
import { createRepository } from "./repository.js";
import { TOOL_STORE } from "./tool-store.js";
import { until } from "./until.js";

/** For `config.timers` of a test that kills a worker or fails requests. The lease is still long enough for a busy machine. */
export const SHORT_TIMERS = { lease: "5s", retry: "100ms" };

/**
 * A local GitHub, and all that is needed to run the real Coppice against it. It has two harnesses, `first` (the
 * default) and `second`, whose agents the test controls. `config` adds to server.yml, `fakeAgents.first` to that
 * harness's entry, and `env` to the environment. `github` has options of the local GitHub, and `flags` are Node's.
 * With `poll`, such as "300ms", the App has no webhook and no secret, and Coppice polls that often.
 */
export async function createTestbed({
  config = {},
  env = {},
  fakeAgents: entries = {},
  github: githubOptions,
  flags,
  poll,
} = {}) {
  const folder = await mkdtemp(join(tmpdir(), "coppice-"));
  const home = join(folder, "home");
  await mkdir(home);
  const github = await startGitHub({ directory: join(folder, "github"), ...githubOptions });
  if (poll) github.setWebhookUrl(undefined);
  const fakeAgents = await startFakeAgents(join(folder, "agents"));
  const redisSocket = join(home, "sockets", "redis.sock");
  const processes = [];
  let writes = 0;
  github.intercept(async ({ method, path }, next) => {
    const reply = await next();
    if (method !== "GET" && !path.endsWith("/git-upload-pack")) writes++;
    return reply;
  });

  async function withRedis(use) {
    const settings = {
      lazyConnect: true,
      retryStrategy: () => null,
      enableReadyCheck: false,
      disableClientInfo: true,
    };
    const redis = new Redis(redisSocket, settings).on("error", () => {});
    await redis.connect();
    return use(redis).finally(() => redis.disconnect());
  }

  function hasNoWorker() {
    const live = processes.filter(({ code }) => code === undefined);
    return live.length > 0 && live.every(({ args }) => args.includes("--no-worker"));
  }

  /** The ids of the effects that are still to be done, except those that `idle()` does not wait for. */
  async function fetchPendingEffects() {
    const ids = await withRedis((redis) => redis.zrange("coppice:due", "0", "-1"));
    return (
      ids
        .filter(
          (id) =>
            !/\/(run|ask|review|wake|land|tick|trial)\/|\/(batches|deadline|recheck(-bases)?|outdated-on-worker)$/.test(
              id,
            ),
        )
        // Only a worker can update stacks. With none, `outdated` itself waits for a green check's time to run out.
        .filter((id) => !(/\/(stacks|outdated)$/.test(id) && hasNoWorker()))
        // With polling, one of these is nearly always due.
        .filter((id) => !(poll && /\/(reconcile|look-for-events)$/.test(id)))
    );
  }

  const testbed = {
    folder,
    home,
    github,
    fakeAgents,
    redisSocket,
    processes,
    withRedis,
    as: createClients(github),
    /** Waits for something that is visible on GitHub. It polls again when something there has changed. */
    until: (describe, find) => until(describe, find, () => writes + github.deliveries.length),
    env: {
      HOME: join(folder, "user"),
      COPPICE_HOME: home,
      APP_ID: String(github.appId),
      PRIVATE_KEY: github.privateKey,
      WEBHOOK_SECRET: poll ? undefined : github.webhookSecret,
      GITHUB_CLIENT_ID: github.clientId,
      GITHUB_CLIENT_SECRET: github.clientSecret,
      GITHUB_API_URL: github.apiUrl,
      PORT: "0",
      ...env,
    },

    configure({ harnesses, ...more } = {}) {
      const server = {
        concurrency: 4,
        github: { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000, reconcile: "24h", poll },
        tools: { folder: TOOL_STORE },
        ...config,
        ...more,
        harnesses: {
          first: { ...fakeAgents.harness("first"), ...entries.first },
          second: fakeAgents.harness("second"),
          ...config.harnesses,
          ...harnesses,
        },
      };
      return writeFile(join(home, "server.yml"), stringify(server));
    },

    /** Runs any command, and does not wait for it. A variable that is `undefined` is left out. */
    run(args, variables = {}) {
      const running = runCoppice(args, { env: { ...testbed.env, ...variables }, cwd: folder, flags });
      processes.push(running);
      return running;
    },

    /** Runs `coppice start` or `coppice worker`, and waits until it is ready. */
    async start(args = ["start"], variables = {}) {
      const running = testbed.run(args, variables);
      const isReady = ({ url, harnesses }) => (args[0] === "start" ? url : harnesses);
      const isReadyOrEnded = () => running.code !== undefined || running.log.some(isReady);
      await until("Coppice to start", isReadyOrEnded, () => running.code ?? running.lines.join());
      if (running.code !== undefined) throw new Error(`Coppice exited during its start: ${running.stderr}`);
      running.url = running.log.find(isReady).url;
      if (running.url && !poll) github.setWebhookUrl(`${running.url}/api/github/webhooks`);
      return running;
    },

    repository: (options) => createRepository(testbed, options),

    /** Waits until every webhook and its effects are done, except agents' runs, timers, batches and landings. */
    idle() {
      return until(
        async () => `Coppice to finish ${(await fetchPendingEffects()).join(", ")}`,
        async () => {
          await github.idle();
          const sent = github.deliveries.length;
          return (await fetchPendingEffects()).length === 0 && github.deliveries.length === sent;
        },
      );
    },

    /** The threads that have a worktree, on any worker of this home. */
    worktrees(repo) {
      const list = (path) => (existsSync(path) ? readdirSync(path) : []);
      const workers = join(home, "workers");
      return list(workers).flatMap((worker) => list(join(workers, worker, "threads", String(repo.id))));
    },

    async close() {
      for (const running of processes.toReversed()) {
        running.signal("SIGCONT");
        await running.stop();
      }
      // A Coppice that was killed leaves its Redis running.
      await withRedis((redis) => redis.shutdown("NOSAVE")).catch(() => {});
      fakeAgents.close();
      await github.close();
      // Node's `rm` is several times slower, but can try again if a process that is exiting still writes there.
      await promisify(execFile)("rm", ["-rf", folder]).catch(() =>
        rm(folder, { recursive: true, force: true, maxRetries: 3 }),
      );
    },
  };
  await testbed.configure();
  return testbed;
}
