import { execFile } from "node:child_process";
import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { PATH } from "./coppice.js";
import { issueHandle, pullHandle } from "./conversation.js";
import { until } from "./until.js";

const EMPTY_REPOSITORY = 409;
/** One shell runs all four commands, since starting a program costs a shell far less than this large process. */
const COMMIT_AND_PUSH = `
  git add --all
  git commit --quiet --allow-empty --message "$1"
  git push --quiet origin "HEAD:refs/heads/$2"
  git rev-parse HEAD`;
let repositoryCount = 0;

/**
 * A repository with the App installed, and the maintainer's clone of it. `config` is its .github/coppice.yml, as
 * an object or as text; by default its check fails when there is a file `broken`. Batches are off unless `together` is
 * given. `files: null` leaves the repository empty. With `org`, that organisation owns it.
 */
export async function createRepository(
  testbed,
  { config = {}, files = {}, branch = "main", org, ...settings } = {},
) {
  const { github, as } = testbed;
  const { createInOrg, createForAuthenticatedUser } = as().rest.repos;
  const { data } = await (org ? createInOrg : createForAuthenticatedUser)({
    ...(org && { org }),
    name: `project-${++repositoryCount}`,
    ...settings,
  });
  const at = { owner: data.owner.login, repo: data.name };
  const clone = join(testbed.folder, data.name);
  const taken = new Set();
  const pushed = new Set();

  async function run(program, args) {
    const env = { PATH, HOME: clone, GIT_CONFIG_NOSYSTEM: "1" };
    return (await promisify(execFile)(program, args, { cwd: clone, env })).stdout.trim();
  }
  const git = (...args) => run("git", args);

  const repo = {
    testbed,
    id: data.id,
    name: data.full_name,
    at,
    /** An Octokit for `maintainer`, `triager`, `stranger`, `bot` (another App) or `actions`. */
    as,
    /** Runs git in the maintainer's clone. */
    git,
    /** The ids of Coppice's comments that the test has read. */
    read: new Set(),
    /** The issues and PRs that the test has used. */
    numbers: new Set(),

    /** Commits files as the maintainer and pushes them; `null` deletes one. `from` starts a new branch. */
    async push(changes, { to = branch, from = to, message = "Change files" } = {}) {
      const start = await repo.tip(from);
      if (start && !pushed.has(start)) await git("fetch", "origin", start);
      if (start) await git("checkout", "--force", "--detach", start);
      for (const [path, text] of Object.entries(changes)) {
        await mkdir(dirname(join(clone, path)), { recursive: true });
        await (text === null ? rm(join(clone, path)) : writeFile(join(clone, path), text));
      }
      const commit = await run("sh", ["-ec", COMMIT_AND_PUSH, "sh", message, to]);
      pushed.add(commit);
      return commit;
    },

    async branches() {
      const { data: refs } = await as()
        .request("GET /repositories/{id}/git/matching-refs/heads", { id: repo.id })
        .catch((error) => {
          if (error.status !== EMPTY_REPOSITORY) throw error;
          return { data: [] };
        });
      return Object.fromEntries(refs.map(({ ref, object }) => [ref.slice("refs/heads/".length), object.sha]));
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

    issue: (number) => issueHandle(repo, number),
    pull: (number) => pullHandle(repo, number),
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
    async openAgentPull(title = "Add a greeting", command = "echo hello > greeting.txt", options = {}) {
      const issue = await repo.labelIssue(title, options);
      await (await issue.turn()).does(command, "Added a greeting.");
      const pull = await issue.pull();
      await pull.reaches("in-review");
      return { issue, pull };
    },

    turns: () => testbed.fakeAgents.turns.filter((turn) => turn.repo === repo.name),

    /** The next run of an agent that the test has not taken yet; of an issue (`12`) or a thread (`12-a`), if given. */
    async turn(of) {
      const matches = ({ thread }) => of === undefined || thread === of || parseInt(thread) === of;
      const next = () => {
        const found = repo.turns().find((one) => !taken.has(one) && matches(one));
        return found && taken.add(found) && found;
      };
      return until(`an agent to start for ${of ?? repo.name}`, next, () => testbed.fakeAgents.turns.length);
    },
    untakenTurns: () => repo.turns().filter((turn) => !taken.has(turn)),
  };

  await mkdir(clone);
  await git("init", "--object-format=sha1", "--template=", "--initial-branch", branch);
  await appendFile(
    join(clone, ".git/config"),
    `[user]
      name = maintainer
      email = maintainer@example.com
    [maintenance]
      auto = false
    [core]
      fsync = none
    [remote "origin"]
      url = ${data.clone_url.replace("://", `://maintainer:${github.tokens.maintainer}@`)}
      fetch = +refs/heads/*:refs/remotes/origin/*\n`,
  );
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
