import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { until } from "../support/until.js";

test("a push to the base reaches the warm pool before the next label does", async ({ testbed, newRepo }) => {
  const logged = (text) => until(text, () => testbed.coppice.log.some(({ msg }) => msg === text));
  const files = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`many/${index}`, ""]));
  const repo = await newRepo({ files });
  await (await repo.labelIssue("First")).turn();
  await logged("A spare worktree is ready");

  await repo.push({ news: "pushed" });
  await logged("A spare worktree has followed its base");
  const turn = await (await repo.labelIssue("Second")).turn();
  expect((await turn.attempt("cat news; git status --short")).stdout).toBe("pushed");
});
