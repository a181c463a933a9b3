import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe } from "vitest";
import { testHostedRedis } from "../cases.js";

const folder = await mkdtemp(join(tmpdir(), "coppice-"));
afterAll(() => rm(folder, { recursive: true, force: true }));

// The first is the oldest that Coppice accepts.
describe.for([
  ["redis-server", "6.2"],
  ["redis-server", "8"],
  ["valkey-server", "9"],
])("%s %s", ([name, version]) => {
  const prefix = join(folder, `${name}-${version}`);
  const args = [
    "create",
    "-y",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    `${name}=${version}`,
  ];
  beforeAll(() => promisify(execFile)("micromamba", args), 600_000);
  testHostedRedis(`${name} ${version}`, join(prefix, "bin", name));
});
