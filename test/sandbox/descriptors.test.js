import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { execute, ROOT } from "../action/fixtures.js";
import { PATH } from "../support/coppice.js";
import { folder, shell } from "./fixtures.js";

// The App, `coppice verify` and the Action all start their commands through `openSandbox`.
const PROGRAM = `
  import { spawnSync } from "node:child_process";
  import { openSandbox } from "${join(ROOT, "dist/src/sandbox/open.js")}";
  const [kind, launches] = JSON.parse(process.argv[1]);
  const sandbox = await openSandbox({ kind, allow: [], mounts: [], hidden: [] });
  for (const launch of launches) console.log((await sandbox.run(launch)).stdout.trim().replaceAll("\\n", " "));
  console.log(spawnSync("flock", ["-n", "lock", "true"]).status === 0 ? "unlocked" : "locked");
`;

test.for(["bubblewrap", "none"])(
  "with the sandbox %s, a command gets no descriptor that a wrapper left open, and the wrapper's lock holds",
  async (kind) => {
    const cwd = folder();
    writeFileSync(join(cwd, "startup"), "echo startup file");
    const script = "{ echo leaked >> /proc/self/fd/200; } 2> /dev/null; exec ls /proc/self/fd";
    const launches = [{ env: { BASH_ENV: join(cwd, "startup") } }, { internal: true }, { network: true }].map(
      (rest) => shell(script, rest),
    );
    const wrapper = 'exec 3>low 9<. 40<. 200>lock 255>high; flock 200; exec "$@"';
    const node = [process.execPath, "--input-type=module", "-e", PROGRAM, JSON.stringify([kind, launches])];
    const { stdout, stderr } = await execute("bash", ["-c", wrapper, "wrapper", ...node], {
      cwd,
      env: { PATH, HOME: cwd },
    });
    // The fourth is the one by which `ls` reads the list.
    expect(stdout + stderr).toBe(`${"0 1 2 3\n".repeat(3)}locked\n`);
    expect(readFileSync(join(cwd, "lock"), "utf8")).toBe("");
  },
);
