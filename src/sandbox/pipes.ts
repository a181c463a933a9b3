import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { withTempFolder } from "./temporary.ts";
import { getSystemEnv } from "./variables.ts";

interface Pipe {
  readEnd: number;
  writeEnd: number;
}

/** Node cannot create a FIFO, and starting `mkfifo` is slow, so one call creates many. */
const BATCH_SIZE = 48;

const unused: Pipe[] = [];
let making: Promise<void> | undefined;

/** Unused pipes that have no path. The caller closes both ends. */
export async function takePipes(count: number): Promise<Pipe[]> {
  while (unused.length < count) await (making ??= makeBatch().finally(() => (making = undefined)));
  return unused.splice(0, count);
}

async function makeBatch(): Promise<void> {
  await withTempFolder("pipes", async (folder) => {
    const fifos = Array.from({ length: BATCH_SIZE }, (_, index) => join(folder, String(index)));
    await promisify(execFile)("mkfifo", fifos, { env: getSystemEnv() });
    for (const fifo of fifos) {
      const readEnd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      unused.push({ readEnd, writeEnd: openSync(fifo, constants.O_WRONLY) });
    }
  });
}
