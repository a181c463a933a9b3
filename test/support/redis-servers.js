import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { findProgram } from "../../src/sandbox/program.ts";
import { PATH } from "./coppice.js";
import { until } from "./until.js";

const SYSTEM_REDIS = (await findProgram("redis-server", PATH)) ?? (await findProgram("valkey-server", PATH));

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Redis cannot choose a port itself. A cluster's node also needs the port that is 10,000 higher. */
async function findFreePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port + 10_000 <= 65_535 ? port : findFreePort();
}

/** A Redis on loopback, until the test ends. `admin` reaches it by a socket that is its alone. */
export async function startRedis({ program = SYSTEM_REDIS, args = [] } = {}) {
  const dir = await mkdtemp(join(tmpdir(), "coppice-"));
  const unixsocket = join(dir, "redis.sock");
  onTestFinished(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  let said = "";
  // Another process may take the port first.
  for (let tries = 0; tries < 5; tries++) {
    const port = await findFreePort();
    const settings = { bind: "127.0.0.1", port, unixsocket, dir, save: "", "repl-diskless-sync-delay": 0 };
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const child = spawn(program, [...flags, ...args], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
    const ended = once(child, "close");
    said = "";
    child.stdout.on("data", (text) => (said += text));
    onTestFinished(async () => {
      child.kill("SIGKILL");
      await ended;
    });
    await until("Redis to start", () => child.exitCode !== null || /ready to accept/i.test(said));
    if (child.exitCode !== null) continue;
    const admin = new Redis(unixsocket, { protocol: 2, disableClientInfo: true }).on("error", () => {});
    onTestFinished(() => admin.disconnect());
    return { port, url: `redis://127.0.0.1:${port}`, socket: unixsocket, admin };
  }
  throw new Error(`Redis does not start: ${said}`);
}

const hasInfo = async ({ admin }, pattern) => pattern.test(await admin.info("replication"));

/**
 * A primary and its replica behind one address, as a hosted Redis has them. Like a DNS name, the address leads only new
 * connections elsewhere: those that are open stay where they are.
 */
export async function startReplicatedRedis(options) {
  const servers = await Promise.all([startRedis(options), startRedis(options)]);
  let [primary, replica] = servers;
  let target = primary;
  const sockets = new Set();
  const address = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: "127.0.0.1", port: target.port, noDelay: true });
    for (const socket of [client, server]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [client, server].forEach((end) => end.destroy()));
    }
    client.pipe(server).pipe(client);
  });
  const port = await listen(address);
  onTestFinished(() => {
    address.close();
    for (const socket of sockets) socket.destroy();
  });
  const waitForLink = () => until("the replica to catch up", () => hasInfo(replica, /master_link_status:up/));
  await replica.admin.replicaof("127.0.0.1", primary.port);
  await waitForLink();

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    servers,
    primary: () => primary,
    replica: () => replica,
    /** The two change roles. The address still leads to the old primary. */
    async swapRoles() {
      await until("the replica to be online", () => hasInfo(primary, /state=online/));
      await primary.admin.call("FAILOVER");
      [primary, replica] = [replica, primary];
      await until("the failover", () => hasInfo(replica, /role:slave[^]*master_failover_state:no-failover/));
      await waitForLink();
    },
    moveAddress: () => void (target = primary),
  };
}

/** Creates the user exactly as the manual says, and returns its name and password as a URL has them. */
export async function addDocumentedUser({ admin }) {
  const page = readFileSync(new URL("../../docs/operate/redis.md", import.meta.url), "utf8");
  const [command] = /^ACL SETUSER .*/m.exec(page);
  await admin.call(...command.split(" "));
  return /redis\w*:\/\/(coppice:PASSWORD)@/.exec(page)[1];
}

/** What Redis has refused to its users. Redis 6.2 also lists the greetings of ioredis that it does not know. */
export async function listRefusals({ admin }) {
  const entries = await admin.call("ACL", "LOG", 128);
  const isOld = /^redis_version:6\./m.test(await admin.info("server"));
  return entries
    .map((fields) => fields[fields.indexOf("object") + 1])
    .filter((object) => !(isOld && object === "client"));
}
