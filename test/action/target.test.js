import { afterEach, expect, vi } from "vitest";
import { chooseTarget } from "../../action/target.ts";
import { readEvent } from "../../action/event.ts";
import { openRepository } from "../../action/repository.ts";
import { test } from "./fixtures.js";

afterEach(() => vi.unstubAllEnvs());

test("the event and the inputs decide what is verified, or why nothing can be", async ({
  github,
  shop,
  as,
  job,
}) => {
  await shop.git("checkout", "-b", "release");
  const release = await shop.push({ release: "" });
  const first = await shop.propose("a", { a: "" });
  await shop.push({ a: "newer" });
  await shop.propose("b", { b: "" }, { base: "release" });
  await as.maintainer("POST pulls", { title: "Closed", head: "b", base: "trunk" });
  const closed = await as.maintainer("PATCH pulls/3", { state: "closed" });
  async function chosen(event, payload, inputs = {}) {
    for (const [name, value] of Object.entries(job(event, payload).env)) {
      if (name.startsWith("GITHUB_")) vi.stubEnv(name, value);
    }
    return chooseTarget(await openRepository(github.actionsToken), readEvent(), { listed: [], ...inputs });
  }
  const byHand = (inputs) => chosen("workflow_dispatch", {}, inputs);

  expect(await byHand({ listed: [2, 3, 1], base: "release" })).toMatchObject({
    base: { name: "release", commit: release },
    members: [{ number: 1 }, { number: 2 }],
    notes: ["#3 is closed, and is left out."],
  });
  expect(await chosen("pull_request", { pull_request: first })).toMatchObject({
    members: [{ commit: first.head.sha, stale: true }],
  });
  expect(await chosen("pull_request", { pull_request: closed })).toMatchObject({ kind: "nothing" });
  expect(await chosen("push", { ref: "refs/heads/a", after: "0".repeat(40) })).toMatchObject({
    kind: "nothing",
  });
  expect(
    await chosen("push", { ref: "refs/heads/release", after: release }, { label: "agent" }),
  ).toMatchObject({
    kind: "merged",
    base: { name: "release", commit: release },
  });
  // The job was run again after its PR was closed.
  expect(await chosen("pull_request", { pull_request: { ...closed, state: "open" } })).toMatchObject({
    members: [{ number: 3, stale: true }],
  });

  const fork = await as.stranger("POST forks");
  await shop.commit({ theirs: "" });
  await shop.git("push", shop.remote(as.stranger, fork.clone_url), "HEAD:refs/heads/idea");
  const theirs = await as.stranger("POST pulls", { title: "An idea", head: "stranger:idea", base: "trunk" });
  const numbersOn = async (...given) => (await chosen(...given)).members.map(({ number }) => number);
  expect(await numbersOn("pull_request", { pull_request: theirs }, { label: "agent" })).toEqual([4]);
  expect(await numbersOn("pull_request", { pull_request: theirs }, { listed: [1] })).toEqual([1, 4]);
  expect(await numbersOn("pull_request_target", { pull_request: first })).toEqual([1]);
  expect(await numbersOn("workflow_dispatch", {}, { listed: [4] })).toEqual([4]);
  for (const event of ["pull_request_target", "workflow_run", "issue_comment", "check_suite"])
    await expect(chosen(event, {}, { listed: [4] })).rejects.toThrow(`on \`${event}\` it would run with`);

  await expect(byHand({ listed: [1, 2] })).rejects.toThrow("bound for trunk and release");
  await expect(byHand({ listed: [9] })).rejects.toThrow("no such pull request");
  await expect(byHand({ listed: [1], base: "relase" })).rejects.toThrow("no branch `relase`");
  await expect(byHand({})).rejects.toThrow("Set `pull-requests` or `label`");
});
