import { parseAgentChoice, withoutAccount } from "../../config/schema/harnesses.ts";
import { chooseHarness } from "../issue/harnesses.ts";
import type { Agent, Issue, Thread } from "../model/documents.ts";
import type { HarnessNames } from "../model/inputs.ts";

/** The config's reviewer, or else a harness other than the author's, or else the default. A person's PR has no `author`. */
export function chooseReviewer(
  { review, harness }: Issue["config"],
  author: Pick<Thread, "agent"> | undefined,
  harnessNames: HarnessNames,
): Agent | { problem: string } {
  const configured =
    typeof review === "object" && review.harness ? parseAgentChoice(review.harness) : undefined;
  const other =
    author && harnessNames.find((name) => withoutAccount(name) !== withoutAccount(author.agent.harness));
  const choice = chooseHarness(configured?.harness ?? other ?? harness, harnessNames);
  return "problem" in choice ? choice : (configured ?? choice);
}
