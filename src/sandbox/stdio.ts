import { type ChildProcess, execFile } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { promisify } from "node:util";
import type { Descriptors } from "./backend.ts";
import type { Streams } from "./contract.ts";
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
async function takePipes(count: number): Promise<Pipe[]> {
  while (unused.length < count) await (making ??= makeBatch().finally(() => (making = undefined)));
  return unused.splice(0, count);
}

function makeBatch(): Promise<void> {
  return withTempFolder("pipes", async (folder) => {
    const fifos = Array.from({ length: BATCH_SIZE }, (_, index) => join(folder, String(index)));
    await promisify(execFile)("mkfifo", fifos, { env: getSystemEnv() });
    for (const fifo of fifos) {
      const readEnd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      unused.push({ readEnd, writeEnd: openSync(fifo, constants.O_WRONLY) });
    }
  });
}

/**
 * Node's own "pipes" are sockets, which Linux cannot open by name, so `echo > /dev/stderr` and
 * `cat /dev/stdin` would fail. Output therefore goes through FIFOs, and known input comes from a file.
 */
export async function openStdio(scratch: string, input: string | Buffer | undefined) {
  const inputFile = join(scratch, "stdin");
  if (input !== undefined) await writeFile(inputFile, input);
  const pipes = process.platform === "linux" ? await takePipes(2) : [];

  const readEnds = pipes.map(({ readEnd }) => readEnd);
  const [stdout = "pipe", stderr = "pipe"] = pipes.map(({ writeEnd }) => writeEnd);
  const childEnds: Descriptors = [input === undefined ? "pipe" : openSync(inputFile, "r"), stdout, stderr];
  return {
    childEnds,
    /** Call once the child has started. Closes this process's copies of the child's ends. */
    takeParentEnds(child: ChildProcess): Streams {
      close(childEnds);
      const [out, err] = readEnds.map((fd) => new Socket({ fd, readable: true, writable: false }));
      return {
        stdin: child.stdin ?? new Writable({ write: (_chunk, _encoding, done) => done() }),
        stdout: out ?? child.stdout ?? Readable.from([]),
        stderr: err ?? child.stderr ?? Readable.from([]),
      };
    },
    closeAll: () => close([...childEnds, ...readEnds]),
  };
}

function close(descriptors: Descriptors): void {
  for (const fd of descriptors) if (fd !== "pipe") closeSync(fd);
}
