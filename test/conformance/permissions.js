import { expect } from "vitest";
import { SAMPLE_MCP_SERVER } from "./scenarios.js";
import { scriptedAgent } from "../agents/fixtures.js";

/**
 * A run in `permissions: ask` mode where all is allowed. After `replies`, the model calls a tool of Coppice and one of
 * another server. It gives the run's events, and the details that a person was asked about.
 */
export async function runAskingPermission(type, replies, entry, fields) {
  const ripens = (server, fruit) => ({ mcp: { server, tool: "ripens", input: { fruit } } });
  const script = [...replies, ripens("coppice", "quince"), ripens("almanac", "medlar"), { text: "Done." }];
  const mine = await scriptedAgent(type, () => script.shift(), entry);
  const asked = [];
  const run = mine.start("Look around", {
    mcp: { coppice: SAMPLE_MCP_SERVER, almanac: SAMPLE_MCP_SERVER },
    askPermission: async ({ detail }) => ({ allowed: asked.push(detail) > 0 }),
    ...fields,
  });
  expect((await run.outcome).result).toEqual({ kind: "done", summary: "Done." });
  expect(mine.requests.at(-1).text).toContain("The quince ripens");
  return { asked, events: run.events, requests: mine.requests };
}

export const mentioning = (...words) => words.map((word) => expect.stringContaining(word));
