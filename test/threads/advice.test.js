import { expect, test } from "vitest";
import { buildAgentCheck } from "../../src/threads/wording/verdict.ts";
import { formatBatchReport } from "../../src/threads/wording/repository/batch-report.ts";

const commit = "a".repeat(40);

test.for([
  [true, "`/agent <text>`", "`/sync`"],
  [false, "`/coppice agent <text>`", "`/coppice sync`"],
])("with `bare-commands: %s`, checks advise commands that work", ([bare, agent, sync]) => {
  const verdict = { commit, tree: commit, base: commit, steps: [], outOfScope: ["README.md"] };
  expect(buildAgentCheck(verdict, { "bare-commands": bare }).output.summary).toContain(agent);

  const members = [{ number: 2, head: commit, kind: "conflicts", text: "`/sync` merges the base." }];
  const report = formatBatchReport(
    { base: { branch: "main", commit }, members, overlaps: [], runs: [] },
    bare,
  );
  expect(report.text).toContain(sync);
});
