import { expect } from "vitest";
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
