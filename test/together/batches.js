// People's pull requests, and what a reviewer sees of a batch.
import { expect } from "vitest";
import { runJob } from "../support/reviewer.js";
import { openPull } from "./pulls.js";

export const openPersonPull = (repo, branch, files) => openPull(repo, branch, { files, title: branch });

export const addLabel = (repo, pull, options) => repo.issue(pull.number).label("together", options);

/** A person's PR that is in the batch. */
export async function openBatchPull(repo, branch, files) {
  const pull = await openPersonPull(repo, branch, files);
  await addLabel(repo, pull);
  return pull;
}

/** A stranger opens a PR from a fork. `add(path)` gives it another commit. */
export async function openOutsiderPull(repo, path) {
  const { repos, pulls } = repo.as("stranger").rest;
  const fork = { ...repo.at, owner: "stranger" };
  const add = (name) =>
    repos.createOrUpdateFileContents({ ...fork, path: name, message: "Add", content: btoa("text\n") });
  await repos.createFork(repo.at);
  await add(path);
  const { data } = await pulls.create({ ...repo.at, title: path, head: "stranger:main", base: "main" });
  return { ...repo.pull(data.number), add };
}

/** Waits until `coppice / together` on the PR's head has this title, and returns the check. */
export function waitForCheck(pull, title) {
  return pull.until(`the check of #${pull.number} to say ${title}`, async () => {
    const check = await pull.check("together");
    expect(check.output, `The check of #${pull.number}`).toMatchObject({ title });
    return check;
  });
}

/** Every run of a check on a commit, not only the latest. */
export async function listCheckRuns(repo, ref, name) {
  const query = { ...repo.at, ref, check_name: `coppice / ${name}`, filter: "all" };
  return (await repo.as().rest.checks.listForRef(query)).data.check_runs;
}

export async function listTrialBranches(repo) {
  const { data } = await repo.as().rest.repos.listBranches(repo.at);
  return data.filter(({ name }) => name.startsWith("coppice/batch/"));
}

/** Plays the repository's CI. `next()` waits for a combined commit that it has not seen, and `seen` lists them all. */
export function playCi(repo) {
  const seen = [];
  async function next() {
    const { commit } = await repo.testbed.until("a new combined commit", async () =>
      (await listTrialBranches(repo)).find((branch) => !seen.includes(branch.commit.sha)),
    );
    seen.push(commit.sha);
    await repo.git("fetch", "origin", commit.sha);
    const names = (await repo.git("ls-tree", "--name-only", commit.sha)).split("\n");
    return {
      commit: commit.sha,
      added: names.filter((name) => name !== ".github" && name !== "README.md"),
      report: (name, conclusion, log) => runJob(repo, commit.sha, name, conclusion, log),
    };
  }
  return { seen, next };
}
