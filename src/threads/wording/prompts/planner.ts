import type { Role } from "../../../config/schema/roles.ts";
import { cut } from "../../../text/cut.ts";
import { formatCount } from "../../../text/words.ts";
import type { Issue, Plan } from "../../model/documents.ts";
import { bullets, paragraphs } from "../format.ts";

/** Text after `|` may hold anything. On the key's own line, YAML would trip over a colon, a `#` or a backtick. */
const TEMPLATE = `\`\`\`coppice
tasks:
  - id: contract
    do: |
      A short title for the pull request, on a line of its own
      Then what to do, in full: name the files, the functions and the behaviour.
    done: |
      How anyone can tell that it is done
    owns: ["src/api/types.ts"]
  - id: server
    do: |
      Another title
      What to do
    done: |
      How to tell
    owns: ["src/server/**", "test/server/**"]
    after: [contract]
shared: ["package-lock.json"]
\`\`\``;

export function forPlanner({ config }: Issue, harnessNames: string[], roles: Role[]) {
  const { shared, "max-tasks": maxTasks } = config.plan;
  return {
    goal: "You have a plan by which several agents can do this at once, or have found that it should stay as one task. You do none of the work.",
    sections: {
      "How to plan": bullets([
        "Read the code first. Each task gets an agent, a branch and a pull request of its own, and must pass the checks with only the tasks that it comes after.",
        "A task's agent gets the issue, people's decisions, its own task and the titles of the others. It does not see your conversation, so put what you found out into `do`.",
        "`owns` lists all that a task may change, its tests and docs too, as paths from the root with `*`, `**`, `?` and `{a,b}`. That is enforced. Two tasks may own one path only if one comes after the other.",
        "Put interfaces that tasks share in one small contract task, which the others come `after`, so that none has to guess.",
        `\`shared\` lists files that any task may change, such as a lockfile or a changelog.${shared.length > 0 ? ` These are shared already: ${shared.join(", ")}` : ""}`,
        "Do not split what is small, or has to be done in sequence anyway.",
        `There may be up to ${maxTasks} tasks. A task may name its agent, as in \`harness: ${harnessNames[0]}\`. On offer: ${harnessNames.join(", ")}.`,
      ]),
      "Roles that a task may name as `role`": bullets(
        roles.map(({ name, description }) => `${name}: ${cut(description, 300)}`),
      ),
    },
    handBack: paragraphs(
      "Write the whole plan as YAML in one block like this. Keep the `|` after `do` and `done`, so that their text may hold any character. If the work should stay as one task, the block holds only `tasks: []`.",
      TEMPLATE,
      "Give it to the tool `check_plan`, and fix what that reports. Then end with your reasons in a few lines, and the block. Only the block in your final message counts.",
    ),
  };
}

export const SENT_BACK =
  "Your plan has mistakes. Fix them, check it with the tool `check_plan`, and give the whole plan again.";

export const planMistakesForAgent = (problems: string[]) =>
  paragraphs("The plan has mistakes. Fix them, and check it again.", bullets(problems));

export const planPasses = ({ tasks }: Plan) =>
  `The plan passes${tasks.length > 1 ? `, with ${formatCount(tasks.length, "task")}` : ". It leaves the issue as one task"}. End your turn with your reasons, and this plan in a fenced \`coppice\` block.`;
