import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";

import { provideEnvironment } from "../../src/environment/provide.ts";
import { succeeded } from "../../src/sandbox/contract.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { tryOrUndefined } from "../../src/text/errors.ts";
import { folder, makeMounts, serve } from "../sandbox/fixtures.js";

export const NEVER = new AbortController().signal;

/** As a worker's, whose `hidden` has the folder of the store. `launches` counts what it has started. */
export async function openCountingSandbox(hidden, hostEnv = process.env, mounts = []) {
  const real = await openSandbox({ kind: "bubblewrap", allow: [], mounts, hidden: [hidden] }, hostEnv);
  const sandbox = { ...real, launches: 0, run: (launch) => (sandbox.launches++, real.run(launch)) };
  return sandbox;
}

/** The lines that a script prints in the sandbox, with these tools. */
export async function runWith({ store, sandbox }, tools, script, files) {
  const environment = await provideEnvironment(
    { store, sandbox },
    { tools, required: Object.keys(tools), verify: [script] },
    NEVER,
  );
  const { ending, stdout, log } = await sandbox.run({
    command: ["sh", "-ec", script],
    mounts: makeMounts(files),
    limits: { time: 200_000 },
    environment,
  });
  if (!succeeded(ending)) throw new Error(`The script failed:\n${log}`);
  return stdout.trim().split("\n");
}

/** The ids of the processes that run in this folder, or below it. */
export const listProcessesIn = (root) =>
  readdirSync("/proc").filter((pid) =>
    tryOrUndefined(() => readlinkSync(`/proc/${pid}/cwd`))?.startsWith(root),
  );

export function listInstalled(store, name) {
  const versions = join(store, "installed", name);
  return existsSync(versions) ? readdirSync(versions).toSorted() : [];
}

/**
 * An operator's npm mirror on loopback, whose package `pnpm` prints its version. `beforeDownload` may hold a download
 * back, or answer it.
 */
export async function startMirror(versions, { kilobytes = 0, beforeDownload } = {}) {
  const describe = (version) => ({
    name: "pnpm",
    version,
    bin: { pnpm: "pnpm.sh" },
    scripts: { postinstall: "touch install-script-ran" },
  });
  function pack(version) {
    const cwd = folder({
      "package/package.json": JSON.stringify(describe(version)),
      "package/pnpm.sh": `#!/bin/sh\necho ${version}\n`,
      "package/padding": "x".repeat(kilobytes * 1024),
    });
    return execFileSync("tar", ["-cz", "package"], { cwd });
  }
  const archives = new Map(versions.map((version) => [`/pnpm/-/${version}.tgz`, pack(version)]));
  const mirror = await serve(async ({ url }, response) => {
    if (archives.has(url)) {
      await beforeDownload?.(response);
      return response.writableEnded || response.end(archives.get(url));
    }
    if (url !== "/pnpm") return response.writeHead(404).end("{}");
    const all = versions.map((one) => [
      one,
      { ...describe(one), dist: { tarball: `${mirror.url}/pnpm/-/${one}.tgz` } },
    ]);
    const tags = { latest: versions.at(-1) };
    return response.end(
      JSON.stringify({ name: "pnpm", "dist-tags": tags, versions: Object.fromEntries(all) }),
    );
  });
  const token = `${mirror.url.replace("http:", "")}/:_authToken=token-\${PRIVATE_KEY}`;
  return {
    ...mirror,
    /** The operator's home, with the settings that name the mirror. */
    home: folder({ ".npmrc": `registry=${mirror.url}/\nfetch-retries=0\n${token}\n` }),
    countDownloads: () => mirror.requests.filter(({ url }) => archives.has(url)).length,
  };
}
