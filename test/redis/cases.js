import { join } from "node:path";
import { expect } from "vitest";
import { checkRedis } from "../../src/cli/commands/doctor/redis.ts";
import { standaloneTest as test } from "../support/fixtures.js";
import { addDocumentedUser, listRefusals, startReplicatedRedis } from "../support/redis-servers.js";

/** `program` is a Redis server. By default, it is the system's. */
export function testHostedRedis(name, program) {
  test(`on ${name}, an issue lands under the manual's ACL, across a failover, and is backed up and restored`, async ({
    newTestbed,
  }) => {
    const redis = await startReplicatedRedis({ program });
    const [user] = await Promise.all(redis.servers.map(addDocumentedUser));
    const REDIS_URL = `redis://${user}@127.0.0.1:${redis.port}/3`;
    // The lease outlasts the failover on a busy machine too.
    const testbed = await newTestbed({ env: { REDIS_URL }, config: { timers: { lease: "60s" } } });
    async function succeeds(...args) {
      const running = testbed.run(args);
      expect({ code: await running.ended, stderr: running.stderr }).toMatchObject({ code: 0 });
    }
    const server = await testbed.start();
    const repo = await testbed.repository({ config: { verify: "test -f README.md" } });
    const issue = await repo.labelIssue("Write two files");
    const turn = await issue.turn();
    await turn.sh("echo one > one.txt");

    await redis.swapRoles();
    const health = async () => (await fetch(`${server.url}/healthz`)).status;
    await expect.poll(health).toBe(503);
    // This webhook comes while nothing can be written.
    const second = await repo.labelIssue("Answer a question");
    redis.moveAddress();
    await expect.poll(health).toBe(200);
    await (await second.turn()).finish("The answer is 42.");
    expect(await second.reply()).toContain("The answer is 42.");
    await turn.does("echo two > two.txt");
    const pull = await issue.pull();
    expect(await pull.files()).toEqual(["one.txt", "two.txt"]);
    await issue.reaches("in-review");

    // A new worker gets the App's key only if the server's idle connections have moved too.
    const worker = await testbed.start(["worker"], { APP_ID: undefined, PRIVATE_KEY: undefined });
    await pull.ask("/land");
    expect(await pull.reply()).toContain("Landed #");
    expect((await pull.get()).merged).toBe(true);
    await issue.reaches("settled");
    expect(server.code).toBeUndefined();
    expect(repo.turns()).toHaveLength(2);

    expect((await fetch(`${server.url}/metrics`)).status).toBe(200);
    const findings = await checkRedis({ redisUrl: REDIS_URL, variables: {} });
    const levels = findings.map(({ level }) => level);
    expect(levels).toEqual(["fine", "fine", "warning", "fine"]);
    const file = join(testbed.folder, "backup");
    await succeeds("backup", file);
    await Promise.all([worker.stop(), server.stop()]);
    await succeeds("restore", "--replace", file);
    await succeeds("status");
    // `doctor` asks for `appendfsync`, and does without it.
    const refusals = await Promise.all(redis.servers.map(listRefusals));
    expect(refusals).toEqual([[], [expect.stringMatching(/^config(\|get)?$/)]]);
  });
}
