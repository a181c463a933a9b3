import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import pLimit from "p-limit";
import type { z } from "zod";
import type { Activity } from "../../sandbox/activity.ts";
import { CLIENT } from "./client.ts";

/** The name of the command in the folder that `serveTools` is given. With `--mcp` it is an MCP server. */
export const TOOLS_COMMAND = "tools";
const MAX_CONNECTIONS = 16;
const MAX_MESSAGE_BYTES = 2 ** 20;

export interface Tool {
  name: string;
  description: string;
  input: z.ZodObject;
  call(input: unknown): Promise<{ reply: string } | { refusal: string }>;
}

/** Offers one run's tools through a socket in `folder`. The socket is the credential: only that sandbox has it. */
export async function serveTools(
  folder: string,
  tools: Tool[],
  redact: (text: string) => string,
  activity: Activity,
) {
  const sockets = new Set<Socket>();
  // Each call sees what the previous one did.
  const oneAtATime = pLimit(1);
  const redactStrings = (input: unknown): unknown =>
    JSON.parse(JSON.stringify(input), (_key, value: unknown) =>
      typeof value === "string" ? redact(value) : value,
    );

  async function serve(socket: Socket): Promise<void> {
    const [{ McpServer }, { serveStdio, StdioServerTransport }] = await Promise.all([
      import("@modelcontextprotocol/server"),
      import("@modelcontextprotocol/server/stdio"),
    ]);
    const open = () => {
      const server = new McpServer({ name: "coppice", version: "1" });
      for (const tool of tools) {
        const definition = { description: tool.description, inputSchema: tool.input };
        server.registerTool(tool.name, definition, async (input) => {
          const answer = await activity.waitFor(oneAtATime(() => tool.call(redactStrings(input))));
          const text = "reply" in answer ? answer.reply : answer.refusal;
          return { content: [{ type: "text", text }], isError: "refusal" in answer };
        });
      }
      return server;
    };
    serveStdio(open, {
      transport: new StdioServerTransport(socket, socket, { maxBufferSize: MAX_MESSAGE_BYTES }),
    });
  }

  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    serve(socket).catch(() => socket.destroy());
  });
  server.maxConnections = MAX_CONNECTIONS;
  const command = join(folder, TOOLS_COMMAND);
  await writeFile(command, CLIENT, { mode: 0o755 });
  await once(server.listen(`${command}.sock`), "listening");
  return {
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await oneAtATime(() => {});
    },
  };
}
