import { execFile } from "node:child_process";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { Octokit } from "@octokit/rest";
import { stringify } from "yaml";
import { PATH } from "./coppice.js";
import { issueOf, pullOf } from "./conversation.js";
import { until } from "./until.js";

const silent = { debug() {}, info() {}, warn() {}, error() {} };
let made = 0;

/**
 * A repository with the App installed, and the maintainer's clone of it. `config` is its .github/coppice.yml, as
 * an object or as text; by default its check fails when there is a file `broken`. Batches are off unless `together` is given. `files: null` leaves it empty.
 */
export async function createRepository(
  world,
  { config = {}, files = {}, branch = "main", ...settings } = {},
) {
  const { github } = world;
  const as = (who = "maintainer") => {
    const auth =
      who === "bot" ? github.otherBotToken : who === "actions" ? github.actionsToken : github.tokens[who];
    return new Octokit({ baseUrl: github.apiUrl, auth, log: silent });
  };
  const { data } = await as().rest.repos.createForAuthenticatedUser({
    name: `project-${++made}`,
    ...settings,
  });
  const at = { owner: "maintainer", repo: data.name };
  const clone = join(world.folder, data.name);
  const taken = new Set();

  async function git(...args) {
    const env = { PATH, HOME: clone, GIT_CONFIG_NOSYSTEM: "1" };
    const identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"];
    return (await promisify(execFile)("git", [...identity, ...args], { cwd: clone, env })).stdout.trim();
  }

  const repo = {
    world,
    id: data.id,
    name: data.full_name,
    at,
    /** An Octokit for `maintainer`, `triager`, `stranger`, `bot` (another App) or `actions`. */
    as,
    /** Runs git in the maintainer's clone. */
    git,
    /** The ids of Coppice's comments that the test has read. */
    read: new Set(),
    numbers: new Set(),

    /** Commits files as the maintainer and pushes them; `null` deletes one. `from` starts a new branch. */
    async push(changes, { to = branch, from = to, message = "Change files" } = {}) {
      if (await repo.tip(from)) {
        await git("fetch", "origin", `refs/heads/${from}`);
        await git("checkout", "--force", "--detach", "FETCH_HEAD");
      }
      for (const [path, text] of Object.entries(changes)) {
        await mkdir(dirname(join(clone, path)), { recursive: true });
        await (text === null ? rm(join(clone, path)) : writeFile(join(clone, path), text));
      }
      await git("add", "--all");
      await git("commit", "--allow-empty", "--message", message);
      await git("push", "origin", `HEAD:refs/heads/${to}`);
      return git("rev-parse", "HEAD");
    },

    async branches() {
      const lines = (await git("ls-remote", "--heads", "origin")).split("\n").filter(Boolean);
      return Object.fromEntries(lines.map((line) => [line.slice(52), line.slice(0, 40)]));
    },
    tip: async (name = branch) => (await repo.branches())[name],

    async file(path, ref = branch) {
      const reply = await as()
        .rest.repos.getContent({ ...at, path, ref })
        .catch((error) => {
          if (error.status !== 404) throw error;
        });
      return reply && Buffer.from(reply.data.content, "base64").toString();
    },

    issue: (number) => issueOf(repo, number),
    pull: (number) => pullOf(repo, number),
    pulls: () => as().paginate("GET /repos/{owner}/{repo}/pulls", { ...at, state: "all", per_page: 100 }),

    async openIssue(title, { as: who, ...rest } = {}) {
      return repo.issue((await as(who).rest.issues.create({ ...at, title, ...rest })).data.number);
    },

    async labelIssue(title, { label = "agent", ...rest } = {}) {
      const issue = await repo.openIssue(title, rest);
      await issue.label(label);
      return issue;
    },

    /** Labels an issue, has the agent run `command`, and waits until the PR is in review. */
    async reviewable(title = "Add a greeting", command = "echo hello > greeting.txt", options = {}) {
      const issue = await repo.labelIssue(title, options);
      await (await issue.turn()).does(command, "Added a greeting.");
      const pull = await issue.pull();
      await pull.reaches("in-review");
      return { issue, pull };
    },

    turns: () => world.puppets.turns.filter((turn) => turn.repo === repo.name),

    /** The next run of an agent that the test has not seen yet; of an issue (`12`) or a thread (`12-a`), if given. */
    async turn(of) {
      const fits = ({ thread }) => of === undefined || thread === of || parseInt(thread) === of;
      const turn = await until(`an agent to start for ${of ?? repo.name}`, () => {
        const found = repo.turns().find((one) => !taken.has(one) && fits(one));
        return found && taken.add(found) && found;
      });
      return turn;
    },
    unseenTurns: () => repo.turns().filter((turn) => !taken.has(turn)),
  };

  await mkdir(clone);
  await git("init", "--initial-branch", branch);
  await git(
    "remote",
    "add",
    "origin",
    data.clone_url.replace("://", `://maintainer:${github.tokens.maintainer}@`),
  );
  await as().rest.repos.addCollaborator({ ...at, username: "triager", permission: "triage" });
  if (files) {
    const text =
      typeof config === "string"
        ? config
        : config && stringify({ verify: "test ! -e broken", together: { enabled: false }, ...config });
    await repo.push({
      "README.md": "# A project\n",
      ...(text !== null && { ".github/coppice.yml": text }),
      ...files,
    });
  }
  return repo;
}
