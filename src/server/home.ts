import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { ConfigError } from "../text/errors.ts";

/** A unix socket's path holds about 100 bytes, and the names in this folder take some of them. */
const MAX_FOLDER_LENGTH = 80;

export async function ensureSocketFolder(home: string): Promise<string> {
  const inHome = join(home, "sockets");
  const hash = createHash("sha256").update(home).digest("hex").slice(0, 16);
  const folder = Buffer.byteLength(inHome) <= MAX_FOLDER_LENGTH ? inHome : join(tmpdir(), `coppice-${hash}`);
  try {
    for (const path of [home, folder]) await mkdir(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new ConfigError(
      `Cannot make Coppice's data folder (${String(error)}). Set COPPICE_HOME to one that you may write to.`,
    );
  }
  if ((await stat(folder)).uid !== process.getuid?.()) {
    throw new ConfigError(
      `${folder} belongs to another user. Run Coppice as that user, or change COPPICE_HOME.`,
    );
  }
  return folder;
}

/** Holds a lock until this process ends, however it ends. Returns false when another process holds it. */
export async function tryLock(sockets: string, name: string): Promise<boolean> {
  const path = join(sockets, `${name}.lock`);
  const listen = () => {
    const server = createServer((socket) => socket.destroy()).unref();
    return once(server.listen(path), "listening").then(Boolean, () => false);
  };
  if (await listen()) return true;
  const probe = connect(path);
  const held = await once(probe, "connect").then(Boolean, () => false);
  probe.destroy();
  if (held) return false;
  await rm(path, { force: true });
  return listen();
}

/** Takes the first folder that no live worker has, so a restarted worker finds the worktrees that it left. */
export async function claimWorkerFolder(home: string, sockets: string): Promise<string> {
  for (let number = 1; number <= 1000; number++) {
    if (await tryLock(sockets, `worker-${number}`)) return join(home, "workers", String(number));
  }
  throw new ConfigError(
    `Cannot make a lock in ${sockets}. COPPICE_HOME must be on a file system that has unix sockets.`,
  );
}

/** Machines can share a host name, and one machine can run many workers, so each folder has an id of its own. */
export async function ensureWorkerName(directory: string): Promise<string> {
  const file = join(directory, "id");
  let id = (await readFile(file, "utf8").catch(() => "")).trim();
  if (!id) await writeFile(file, (id = randomBytes(3).toString("hex")));
  return `${hostname().replaceAll(/[^\w.-]/g, "-")}-${id}`;
}

export const getRedisSocketPath = (sockets: string) => join(sockets, "redis.sock");
