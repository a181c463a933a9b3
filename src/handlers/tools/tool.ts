import { z } from "zod";
import { type ThreadChange, decideChange } from "../../commands/shared/changes.ts";
import type { Answer } from "../../commands/shared/command.ts";
import type { Claim } from "../../engine/queue/claim.ts";
import type { Repository } from "../../github/repository.ts";
import type { Issue, IssueKey, ThreadRef, Thread } from "../../threads/model/documents.ts";
import type { Input, RunWorkspace } from "../../threads/model/inputs.ts";
import { toIssueKey } from "../../threads/issue/waits.ts";
import type { HandlerDeps } from "../webhooks/context.ts";

/** The run whose agent calls a tool, as it is at that moment. */
export interface Caller extends HandlerDeps {
  claim: Claim;
  workspace: RunWorkspace;
  issue: Issue;
  thread: Thread;
  /** Points to `thread`. */
  self: ThreadRef;
  /** Who started the thread. The agent has no more rights than they have. */
  by: string;
  /** Without `other`, the run's own. */
  repository(this: void, other?: { installation: number; repo: number }): Promise<Repository>;
  /** Goes through the run's lease. */
  dispatch(this: void, key: IssueKey, input: Input): Promise<Issue | undefined>;
}

export type ToolAnswer = { reply: string } | { refusal: string };

export interface Tool {
  name: string;
  description: string;
  input: z.ZodObject;
  /** It starts or changes work, so only some agents get it. */
  needsDelegation?: true;
  /** Without this, every run gets it. */
  isOffered?(workspace: RunWorkspace): boolean;
  call(input: unknown, caller: Caller): Promise<ToolAnswer>;
}

export const nonEmptyText = (maxLength: number) => z.string().trim().min(1).max(maxLength);

export function defineTool<Schema extends z.ZodObject>(
  tool: Omit<Tool, "input" | "call"> & {
    input: Schema;
    call(input: z.output<Schema>, caller: Caller): Promise<ToolAnswer>;
  },
): Tool {
  return { ...tool, call: (input, caller) => tool.call(tool.input.parse(input), caller) };
}

/** Changes one thread under the run's lease. */
export async function updateThread(
  { engine, claim }: Caller,
  ref: ThreadRef,
  change: ThreadChange,
): Promise<ToolAnswer> {
  let answer: Answer = {};
  await engine.store.apply(
    toIssueKey(ref),
    (stored, now) => {
      const result = decideChange(stored, ref.thread, change, now);
      answer = result.answer;
      return result.decision;
    },
    { lease: claim.lease },
  );
  return withReply(answer);
}

const withReply = (answer: Answer): ToolAnswer =>
  "refusal" in answer ? answer : { reply: answer.reply ?? "Done." };
