import type { z } from "zod";
import type { Issue, IssueKey } from "../../threads/documents.ts";
import type { Input } from "../../threads/inputs.ts";

/** The run whose agent calls a tool. */
export interface Caller {
  key: IssueKey;
  thread: string;
  /** Goes through the run's lease. */
  dispatch(this: void, key: IssueKey, input: Input): Promise<Issue | undefined>;
}

export type ToolAnswer = { reply: string } | { refusal: string };

export function defineTool<Schema extends z.ZodObject>(tool: {
  name: string;
  description: string;
  input: Schema;
  call(input: z.output<Schema>, caller: Caller): Promise<ToolAnswer>;
}) {
  return (caller: Caller) => ({
    ...tool,
    call: (input: unknown) => tool.call(tool.input.parse(input), caller),
  });
}
