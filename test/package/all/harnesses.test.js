import { join } from "node:path";
import { expect, test } from "vitest";
import { DRIVERS } from "../../../src/agents/harnesses.ts";
import { readVersion } from "../../../src/agents/version.ts";
import { openSandbox } from "../../../src/sandbox/open.ts";
import { folder } from "../../sandbox/fixtures.js";
import { provideNpmHost } from "../../support/npm-host.js";
import { npm } from "./fixtures.js";

const fromNpm = Object.entries(DRIVERS).filter(([, { install }]) => install?.startsWith("npm "));
const cases = fromNpm.flatMap(([type, { install }]) =>
  // Only an option can make the advice fail with an older npm.
  (install.includes("--allow") ? ["10", "11", "12"] : ["12"]).map((version) => [type, version]),
);

test.for(cases)(
  "the advice to install %s works with npm %s",
  { timeout: 600_000 },
  async ([type, version]) => {
    const { install, tested, command } = DRIVERS[type];
    const host = await provideNpmHost(version, "^24.15");
    const prefix = folder();

    await npm(host, prefix, ...`${install}@${tested.at(-1)}`.split(" ").slice(1), "--prefix", prefix);

    const sandbox = await openSandbox(
      { kind: "bubblewrap", allow: [], mounts: host.mounts, hidden: [] },
      { PATH: host.PATH },
    );
    const config = { type, command: [join(prefix, "bin", command[0])], mounts: [], env: {} };
    expect(await readVersion(config, sandbox)).toEqual({ runs: true, version: tested.at(-1) });
  },
);
