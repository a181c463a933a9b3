import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { howToInstall } from "../../config/system-packages.ts";
import { describeTooOld, isTooOld } from "./faults.ts";

const PROGRAMS = ["redis-server", "valkey-server"];

const GET_NEWER =
  "Put a newer one first on PATH: `micromamba create -y -p ~/redis -c conda-forge redis-server` installs one in ~/redis/bin.";

type Found = { name: string } | { text: string; fix: string; isMissing: boolean };

/** The first program on `path` that can be the private Redis. */
export async function findRedisProgram(path: string | undefined): Promise<Found> {
  let tooOld: string | undefined;
  for (const name of PROGRAMS) {
    const said = await promisify(execFile)(name, ["--version"], { env: { PATH: path } }).then(
      ({ stdout }) => stdout,
      // One that starts and then fails has a number for a code. Starting it for real will show why it fails.
      ({ code }: { code?: unknown }) => (typeof code === "string" ? undefined : ""),
    );
    if (said === undefined) continue;
    const version = /\bv=(\S+)/.exec(said)?.[1];
    if (!version || !isTooOld(version)) return { name };
    tooOld ??= `The ${name} on PATH ${describeTooOld(version)}`;
  }
  if (tooOld) return { text: tooOld, fix: GET_NEWER, isMissing: false };
  const text = "Neither redis-server nor valkey-server is installed.";
  return { text, fix: howToInstall("redis", path), isMissing: true };
}
