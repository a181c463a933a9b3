import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { SYSTEM_PATH } from "./variables.ts";
import { makeTempFolder } from "./temporary.ts";

export interface Pipe {
  readEnd: number;
  writeEnd: number;
}

/** Node cannot make a FIFO, and starting `mkfifo` costs far more than what it makes. */
const BATCH_SIZE = 48;

const unused: Pipe[] = [];
let making: Promise<void> | undefined;

/** Real pipes, which nobody has used and no path leads to. The caller closes both ends. */
export async function takePipes(count: number): Promise<Pipe[]> {
  while (unused.length < count) await (making ??= makeBatch().finally(() => (making = undefined)));
  return unused.splice(0, count);
}

async function makeBatch(): Promise<void> {
  const folder = await makeTempFolder("pipes");
  try {
    const fifos = Array.from({ length: BATCH_SIZE }, (_, index) => join(folder, String(index)));
    const PATH = [...SYSTEM_PATH, process.env.PATH].filter(Boolean).join(":");
    await promisify(execFile)("mkfifo", fifos, { env: { PATH } });
    for (const fifo of fifos) {
      const readEnd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      unused.push({ readEnd, writeEnd: openSync(fifo, constants.O_WRONLY) });
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
