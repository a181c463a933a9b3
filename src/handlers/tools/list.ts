import { ask } from "./ask.ts";
import type { Caller } from "./tool.ts";

const TOOLS = [ask];

export const toolsFor = (caller: Caller) => TOOLS.map((tool) => tool(caller));
