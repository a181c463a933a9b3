import type { Driver } from "../../contract.ts";
import { acp, startInHome } from "./acp.ts";
import type { Dialect } from "./dialect.ts";

const DIALECT: Dialect = {
  title: "Cursor",
  signInAdvice:
    "Set `CURSOR_API_KEY` in the worker's environment to a key from Cursor's dashboard, and restart it.",
  // Cursor waits for an answer to each of these.
  extend(client) {
    const skipped = { outcome: "skipped", reason: "Ask with the `ask` tool of the MCP server `coppice`." };
    client
      .onRequest("cursor/ask_question", ignore, () => ({ outcome: skipped }))
      .onRequest("cursor/create_plan", ignore, () => ({ outcome: { outcome: "accepted" } }));
  },
};

const ignore = () => undefined;

/** Written from Cursor's documentation. Its models are behind Cursor's own service, which the proxy cannot meter. */
export const cursor: Driver = {
  title: "Cursor",
  command: ["cursor-agent", "acp"],
  install: "curl -fsS https://cursor.com/install | bash",
  tested: [],
  apis: [],
  direct: { secrets: ["CURSOR_API_KEY"], hosts: ["*.cursor.sh", "*.cursorapi.com"] },
  abilities: { ...acp.abilities, children: false },
  start: (config, turn) => startInHome(config, turn, DIALECT),
};
