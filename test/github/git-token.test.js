import { expect } from "vitest";
import { requireRemote } from "../../src/worktrees/git/network.ts";
import { test } from "../support/fixtures.js";

test("git's token has only one repository's contents and workflows", async ({ repo, testbed }) => {
  const used = new Map();
  testbed.github.intercept(({ path }, next, caller) => {
    if (caller?.grant && path.startsWith(`/${repo.name}.git/`))
      used.set(path.split("/").at(-1), caller.grant);
    return next();
  });
  await repo.openAgentPull();
  const grants = ["git-upload-pack", "git-receive-pack"].map((service) => used.get(service));
  for (const { permissions, repositoryIds } of grants) {
    expect(permissions).toEqual({ metadata: "read", contents: "write", workflows: "write" });
    expect(repositoryIds).toEqual([repo.id]);
  }
});

test("git sends the token whose age is being watched, although another job has replaced it", async ({
  testbed,
  newRepo,
}) => {
  const repo = await newRepo({ private: true });
  const remote = {
    url: `${testbed.github.url}/${repo.name}.git`,
    token: async () => "a newer token",
    retryRefused: (send) => send(testbed.github.tokens.maintainer),
  };
  const gitDir = await repo.git("rev-parse", "--absolute-git-dir");
  // The clone has its own `origin`, so the address is given instead.
  expect(await requireRemote(gitDir, remote, ["ls-remote", remote.url], "list")).toContain("refs/heads/main");
});
