import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/until.js";

const list = (path) => (existsSync(path) ? readdirSync(path) : []);

/** A server with its Redis, and workers that share no folder with it. Whatever is killed is started again. */
export class Cluster {
  killed = { server: 0, redis: 0, worker: 0, "worker and its disk": 0 };
  #running = new Map();

  constructor(testbed, homes, resetHome) {
    Object.assign(this, { testbed, homes, resetHome });
  }

  async start() {
    await this.#launch("server");
    for (const home of this.homes) await this.resetHome(home);
    await Promise.all(this.homes.map((home) => this.#launch(home)));
  }

  /** The first four kills are one of each kind. */
  async kill(random, count) {
    const kinds = ["worker", "redis", "server", "worker and its disk", "worker", "worker"];
    const kind = kinds[count < 4 ? count : Math.floor(random() * kinds.length)];
    const name = kind === "server" ? kind : this.homes[Math.floor(random() * this.homes.length)];
    this.killed[kind]++;
    if (kind === "redis") {
      const pid = () =>
        this.testbed
          .withRedis((redis) => redis.info("server"))
          .then(
            (info) => /^process_id:(\d+)/m.exec(info)[1],
            () => undefined,
          );
      const old = await until("Redis", pid);
      process.kill(Number(old), "SIGKILL");
      return until("Redis to be started again", async () => ((await pid()) ?? old) !== old);
    }
    await this.#running.get(name).stop("SIGKILL");
    if (kind === "worker and its disk") await this.resetHome(name);
    return this.#launch(name);
  }

  async stop() {
    await Promise.all(this.homes.map((home) => this.#running.get(home)?.stop()));
    await this.#running.get("server")?.stop();
  }

  worktrees() {
    const folders = this.homes.flatMap((home) =>
      list(join(home, "workers")).map((own) => join(home, "workers", own, "threads")),
    );
    return folders.flatMap((folder) =>
      list(folder).flatMap((repo) => list(join(folder, repo)).map((id) => `${repo}/${id}`)),
    );
  }

  recovered() {
    const from = this.testbed.processes.flatMap(({ log }) => log).map((line) => line.from);
    return Object.fromEntries(
      ["worktree", "checkpoint"].map((kind) => [kind, from.filter((one) => one === kind).length]),
    );
  }

  /** For a failure: the errors, what is still to be done, and all that was logged of the issue. */
  async findings({ repo, issue } = {}) {
    const logged = this.testbed.processes.flatMap(({ pid, log }) =>
      log.map((line) => ({ pid, ...line, err: line.err?.message })),
    );
    const relevant = logged.filter(
      (line) =>
        line.level === "error" ||
        /private Redis/.test(line.msg) ||
        (issue && line.repo === repo && line.issue === issue),
    );
    const effects = await this.testbed.withRedis(async (redis) =>
      Promise.all((await redis.keys("coppice:effect:*")).map((key) => redis.hgetall(key))),
    );
    const lines = [
      { now: Date.now() },
      ...relevant.toSorted((one, other) => one.time.localeCompare(other.time)),
      ...effects,
    ];
    return [
      ...lines.map((line) => JSON.stringify(line).slice(0, 500)),
      ...this.testbed.processes.flatMap(({ stderr }) => stderr || []),
    ];
  }

  /** As a service manager would, it tries again while Redis is still loading its data. */
  async #launch(name, tries = 10) {
    const { testbed } = this;
    const variables = { COPPICE_HOME: name, REDIS_URL: `unix://${testbed.redisSocket}` };
    try {
      this.#running.set(
        name,
        await (name === "server"
          ? testbed.start(["start", "--no-worker"])
          : testbed.start(["worker"], variables)),
      );
    } catch (error) {
      if (tries === 0) throw error;
      await sleep(500);
      await this.#launch(name, tries - 1);
    }
  }
}
