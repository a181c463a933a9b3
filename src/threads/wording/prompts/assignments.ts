import type { Role } from "../../../config/schema/roles.ts";
import { cut } from "../../../text/cut.ts";
import type { Issue, Thread } from "../../model/documents.ts";
import { getTaskThreads } from "../../plans/tasks.ts";
import { bullets, paragraphs } from "../format.ts";

// What an agent is told when its thread is not simply the whole issue.

export interface Assignment {
  /** Says when the work is done. */
  goal: string;
  /** By title. */
  sections: Record<string, string | undefined>;
  handBack?: string;
  /** In place of the usual rules about tests. */
  testRules?: string;
}

function forTask(issue: Issue, own: NonNullable<Thread["planTask"]>): Assignment {
  const others = getTaskThreads(issue, own.plan).filter((other) => other.planTask?.id !== own.id);
  const shared = [...own.shared, ...issue.config.plan.shared];
  const describeTask = ({ id, name, planTask: { id: task, owns, after } = own }: Thread) => {
    const order = own.after.includes(task)
      ? "; yours comes after it"
      : after.includes(own.id)
        ? "; it comes after yours"
        : "";
    return `${task} (thread ${id}): ${name}. It owns ${owns.join(", ") || "no paths in particular"}${order}.`;
  };
  return {
    goal: paragraphs("Your own task is done. The rest of the issue belongs to other agents.", own.done),
    sections: {
      [`Your task: ${own.id}`]: paragraphs(
        own.do,
        own.owns.length > 0 &&
          `You own these paths, and changes to any others are refused:\n${bullets(own.owns)}`,
        own.owns.length > 0 && shared.length > 0 && `Any task may change: ${shared.join(", ")}`,
        own.after.length > 0 &&
          (own.startsEarly
            ? "A person has started your task early, so your worktree may lack the work of the tasks that yours comes after."
            : "The work of the tasks that yours comes after is in your worktree. Build on its interfaces as they are."),
      ),
      "The other tasks": bullets(others.map(describeTask)),
    },
  };
}

const PLAN_EXAMPLE = `\`\`\`coppice
tasks:
  - id: contract
    do: What to do, in full. The first sentence is the title of its pull request.
    done: How anyone can tell that it is done
    owns: ["src/api/types.ts"]
  - id: server
    do: ...
    done: ...
    owns: ["src/server/**", "test/server/**"]
    after: [contract]
shared: ["package-lock.json"]
\`\`\``;

function forPlanner({ config }: Issue, harnessNames: string[], roles: Role[]): Assignment {
  return {
    goal: "You have a plan by which several agents can do this at once, or have found that it should stay as one task. You do none of the work.",
    sections: {
      "How to plan": bullets([
        "Read the code first. Each task gets an agent, a branch and a pull request of its own, and must pass the checks with only the tasks that it comes after.",
        "`owns` lists all that a task may change, its tests and docs too, as paths from the root with `*`, `**`, `?` and `{a,b}`. That is enforced. Two tasks may own one path only if one comes after the other.",
        "Put interfaces that tasks share in one small contract task, which the others come `after`, so that none has to guess.",
        "`shared` lists files that any task may change, such as lockfiles.",
        "Do not split what is small, or has to be done in sequence anyway.",
        `There may be up to ${config.plan["max-tasks"]} tasks. One may name a \`harness\`: ${harnessNames.join(", ")}.`,
      ]),
      "Roles that a task may name as `role`": bullets(
        roles.map(({ name, description }) => `${name}: ${cut(description, 300)}`),
      ),
    },
    handBack: paragraphs(
      "End with your reasons in a few lines, and the whole plan as YAML in one block like this. If the work should stay as one task, the block holds only `tasks: []`.",
      PLAN_EXAMPLE,
    ),
  };
}

const HOME: Assignment = {
  goal: "The request is answered, or the work that it calls for is under way in other threads.",
  sections: {
    "Your part":
      "This is the repository's home thread. You change no code yourself. With Coppice's tools you can see and direct every thread of the repository, and `delegate` opens an issue with an agent of its own. Permissions, budgets, plans and merges are for people to approve.",
  },
  handBack: "End with your answer, which is posted as a comment.",
};

function forChild({ delegation }: Thread): Assignment {
  const parent = delegation?.by.at(-1)?.thread;
  return {
    goal: `What the agent of thread ${parent} has asked of you is done. The problem above is only its background.`,
    sections: { "Paths that you may change": delegation?.owns && bullets(delegation.owns) },
    handBack: `No pull request is opened for you: the agent of thread ${parent} gets your commits, and your final message. Put in that all that it needs to know.`,
  };
}

export function buildAssignment(
  issue: Issue,
  thread: Thread,
  options: { harnessNames: string[]; roles: Role[] },
): Assignment | undefined {
  switch (thread.kind) {
    case "planner":
      return forPlanner(issue, options.harnessNames, options.roles);
    case "home":
      return HOME;
    case "child":
      return forChild(thread);
    case undefined:
      return thread.planTask && forTask(issue, thread.planTask);
  }
}
