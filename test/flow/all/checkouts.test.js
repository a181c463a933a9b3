import { expect } from "vitest";
import { test } from "../../support/fixtures.js";

test("a pointer to nothing fails the check, and the agent is told and mends it", async ({ newRepo }) => {
  const repo = await newRepo({ files: { ".gitattributes": "*.bin filter=lfs -text\n" } });
  const issue = await repo.labelIssue("Add a logo");
  const pointer = `version https://git-lfs.github.com/spec/v1\\noid sha256:${"a".repeat(64)}\\nsize 9\\n`;
  await (await issue.turn()).does(`printf '${pointer}' > logo.bin`);

  const again = await issue.turn();
  expect(again.prompt).toContain("`git checkout` ended with files missing");
  expect(again.prompt).toContain("The Git LFS file logo.bin: the LFS server does not give it");
  await again.does("echo picture > logo.bin");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  expect((await pull.check()).conclusion).toBe("success");
});
