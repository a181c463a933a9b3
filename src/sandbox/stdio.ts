import type { ChildProcess } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import type { Descriptors } from "./backend.ts";
import { takePipes } from "./pipes.ts";

export interface Streams {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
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
