import { z } from "zod";
import { containsPlan } from "../../threads/plans/parse.ts";
import { readProposedPlan } from "../../threads/plans/planner.ts";
import { planPasses, planMistakesForAgent } from "../../threads/wording/prompts/planner.ts";
import { defineTool, nonEmptyText } from "./tool.ts";

export const checkPlan = defineTool({
  name: "check_plan",
  description:
    "Check a plan as Coppice will when your turn ends, and get its mistakes now. It saves and starts nothing.",
  input: z.strictObject({
    plan: nonEmptyText(200_000).describe("The plan's YAML, with or without its `coppice` fence"),
  }),
  isOffered: ({ kind }) => kind === "planner",
  async call({ plan: text }, { issue, workspace, harnessNames }) {
    const roles = (await workspace.roles()).map(({ name }) => name);
    const block = containsPlan(text) ? text : `\`\`\`coppice\n${text}\n\`\`\``;
    const plan = readProposedPlan(issue, block, { harnessNames: await harnessNames(), roles });
    return "problems" in plan
      ? { refusal: planMistakesForAgent(plan.problems) }
      : { reply: planPasses(plan) };
  },
});
