import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { startGitHub } from "../../demo/github/start.ts";
import { ENV, test as base } from "./fixture.js";

export const NO_FILES = { files: [], secrets: [] };
let made = 0;

/** A repository on the local GitHub, and the maintainer's clone of it. */
async function host({ github, folder }, settings = {}) {
  const token = github.tokens.maintainer;
  const name = `hosted-${++made}`;
  const reply = await fetch(`${github.apiUrl}/user/repos`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify({ name, ...settings }),
  });
  const { id, clone_url: url } = await reply.json();
  const cwd = join(folder, name);
  mkdirSync(cwd);
  const env = {
    ...ENV,
    HOME: cwd,
    GIT_TERMINAL_PROMPT: "0",
    URL: url.replace("://", `://maintainer:${token}@`),
  };
  const sh = async (script) => (await promisify(execFile)("sh", ["-ec", script], { cwd, env })).stdout.trim();
  await sh(
    `git init -q --object-format=sha1 --template= --initial-branch=main; git remote add origin "$URL"`,
  );
  return {
    id,
    name,
    url,
    sh,
    remote: { url, withToken: (send) => send(token) },
    /** Commits what `script` leaves, with `gitlinks` by their paths, and pushes it. */
    async push(script, gitlinks = {}) {
      const links = Object.entries(gitlinks).map(
        ([path, commit]) =>
          `mkdir -p "${path}"; git update-index --add --cacheinfo "160000,${commit},${path}"`,
      );
      const commit = "git add -A; git commit -q -m Change; git push -q origin HEAD:main; git rev-parse HEAD";
      return (await sh([script, ...links, commit].join("\n"))).slice(-40);
    },
  };
}

/** The sources of a checkout of `repo`, whose default branch is fetched first. */
export async function fetchSources(project, { remote }, more = {}) {
  const trusted = await project.mirror.fetch(remote, "refs/heads/main");
  return {
    trusted,
    remote,
    allow: [],
    fetchSiblingToken: async () => undefined,
    included: NO_FILES,
    ...more,
  };
}

export const test = base.extend({
  server: [
    // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs
    async ({}, use) => {
      const folder = mkdtempSync(join(tmpdir(), "coppice-hosted-"));
      const github = await startGitHub({ directory: join(folder, "github") });
      await use({ github, folder });
      await github.close();
      rmSync(folder, { recursive: true, force: true });
    },
    { scope: "file" },
  ],
  hosted: ({ server }, use) => use((settings) => host(server, settings)),
});
