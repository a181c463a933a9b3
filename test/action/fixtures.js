import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startGitHub } from "../../demo/github/start.ts";
import { test as base } from "../local-github/fixtures.js";
import { PATH } from "../support/coppice.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const NOT_BOTH = "if [ -f a ] && [ -f b ]; then echo a meets b; exit 1; fi";

/** Never blocks, since the local GitHub answers from this process. */
export function execute(program, args, options) {
  return new Promise((resolve) =>
    execFile(program, args, { ...options, maxBuffer: Infinity }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ),
  );
}

export const test = base.extend({
  /**
   * Skips the check against GitHub's OpenAPI description, which is slow to load. The local GitHub's own tests do it.
   */
  async github({ directory }, use) {
    const github = await startGitHub({ directory: join(directory, "github") });
    // These tests open pull requests as the App, and try nothing again.
    github.setLag({ tokens: 0, refs: 0 });
    await use(github);
    await github.close();
  },

  /** What a runner gives a job: its variables, and the files that a step answers through. */
  async job({ directory, github }, use) {
    await use((event, payload = {}) => {
      const folder = mkdtempSync(join(directory, "job-"));
      const files = ["EVENT_PATH", "OUTPUT", "STEP_SUMMARY", "ENV", "PATH"];
      for (const name of files)
        writeFileSync(join(folder, name), name === "EVENT_PATH" ? JSON.stringify(payload) : "");
      const workspace = join(folder, "workspace");
      mkdirSync(workspace);
      const read = (name) => readFileSync(join(folder, name), "utf8");
      return {
        workspace,
        read,
        env: {
          PATH,
          HOME: folder,
          GITHUB_API_URL: github.apiUrl,
          GITHUB_REPOSITORY: "maintainer/shop",
          GITHUB_SERVER_URL: github.url,
          GITHUB_RUN_ID: "77",
          GITHUB_EVENT_NAME: event,
          GITHUB_WORKSPACE: workspace,
          ...Object.fromEntries(files.map((name) => [`GITHUB_${name}`, join(folder, name)])),
        },
        outputs: () =>
          Object.fromEntries(
            [...read("OUTPUT").matchAll(/^(\w+)<<(.+)\n([^]*?)\n\2$/gm)].map(([, name, , value]) => [
              name,
              value,
            ]),
          ),
      };
    });
  },

  /** Runs the built entry, as the last step of action.yml does. */
  async action({ github, job }, use) {
    await use(async (event, payload, inputs, env = {}) => {
      const { env: runner, workspace, read, outputs } = job(event, payload);
      const given = Object.entries({ token: github.actionsToken, ...inputs });
      const ended = await execute(process.execPath, [join(ROOT, "dist/action/main.js")], {
        cwd: workspace,
        env: {
          ...runner,
          ...Object.fromEntries(given.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
          ...env,
        },
      });
      return { ...ended, ...outputs(), summary: read("STEP_SUMMARY") };
    });
  },

  async comments({ as }, use) {
    await use(({ number }) => as.maintainer(`GET issues/${number}/comments`));
  },
});
