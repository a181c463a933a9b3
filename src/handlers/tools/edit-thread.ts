import { z } from "zod";
import { refuse } from "../../commands/shared/command.ts";
import { ignoreStatus } from "../../github/errors.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { toTitle } from "../../threads/wording/pull.ts";
import { findControlledThread, threadName } from "./find-thread.ts";
import { type Caller, updateThread, defineTool, nonEmptyText } from "./tool.ts";

const MAX_LINKS = 20;
const thread = threadName.optional().describe("Your own if left out");

const findOwnOrControlled = async (caller: Caller, name = caller.thread.id) =>
  name === caller.thread.id ? { ref: caller.self } : findControlledThread(caller, name);

export const renameThread = defineTool({
  name: "rename_thread",
  description:
    "Give a thread a name. It is shown in its status, and is the title of its pull request from its next push on.",
  needsDelegation: true,
  input: z.strictObject({ name: nonEmptyText(200), thread }),
  async call(input, caller) {
    const target = await findOwnOrControlled(caller, input.thread);
    if ("refusal" in target) return target;
    return updateThread(caller, target.ref, (_draft, renamed) => {
      renamed.namedByAgent = true;
      renamed.name = toTitle(input.name, 100) || undefined;
      return {};
    });
  },
});

export const linkPull = defineTool({
  name: "link_pull_request",
  description:
    "Link a pull request of this repository to a thread, as related work. It is shown in the thread's status and description.",
  needsDelegation: true,
  input: z.strictObject({ number: z.int().min(1), thread }),
  async call({ number, thread: name }, caller) {
    const target = await findOwnOrControlled(caller, name);
    if ("refusal" in target) return target;
    if (target.ref.repository) return { refusal: "That thread is in another repository." };
    if (!(await ignoreStatus([404], fetchPull(await caller.repository(), number))))
      return { refusal: `There is no pull request #${number}.` };
    return updateThread(caller, target.ref, (_draft, linked) => {
      linked.links = [...new Set([...(linked.links ?? []), number])];
      return linked.links.length > MAX_LINKS ? refuse(`A thread has at most ${MAX_LINKS} links.`) : {};
    });
  },
});
