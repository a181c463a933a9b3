import type { z } from "zod";
import type { Engine } from "../../engine/engine.ts";
import type { Repository } from "../../github/client.ts";
import { isWriter } from "../../github/people.ts";
import type { Issue, IssueKey } from "../../threads/documents.ts";
import type { Input } from "../../threads/inputs.ts";

/** The run whose agent calls a tool. */
export interface Caller {
  key: IssueKey;
  thread: string;
  engine: Engine;
  issue: Issue;
  /** Who started the thread. */
  by: string;
  repository(this: void): Promise<Repository>;
  /** Goes through the run's lease. */
  dispatch(this: void, key: IssueKey, input: Input): Promise<Issue | undefined>;
}

export type ToolAnswer = { reply: string } | { refusal: string };

export function defineTool<Schema extends z.ZodObject>(tool: {
  name: string;
  description: string;
  /** It sets other agents to work, which takes the write access of whoever started the thread. */
  directs?: true;
  input: Schema;
  call(input: z.output<Schema>, caller: Caller): Promise<ToolAnswer>;
}) {
  return (caller: Caller) => ({
    ...tool,
    async call(input: unknown): Promise<ToolAnswer> {
      if (tool.directs && !(await isWriter(await caller.repository(), caller.by)))
        return { refusal: `${caller.by}, who started this thread, no longer has write access.` };
      return tool.call(tool.input.parse(input), caller);
    },
  });
}
