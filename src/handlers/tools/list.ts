import { ask } from "./ask.ts";
import { listSchedules, runSchedule } from "./schedules.ts";
import type { Caller } from "./tool.ts";

const TOOLS = [ask, listSchedules, runSchedule];

export const toolsFor = (caller: Caller) => TOOLS.map((tool) => tool(caller));
