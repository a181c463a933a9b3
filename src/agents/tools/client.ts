import { NODE } from "../../sandbox/variables.ts";

/** The source of the program that calls the tools from the sandbox. Their socket is next to the program's file. */
export const CLIENT = `#!${NODE}\n(${client.toString()})(process.argv[1] + ".sock", process.argv.slice(2));\n`;

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. */
async function client(path: string, [name, ...args]: string[]): Promise<void> {
  interface Tool {
    name: string;
    description: string;
    inputSchema: {
      properties?: Record<string, { type?: string; description?: string }>;
      required?: string[];
    };
  }
  interface Reply {
    id?: number;
    error?: { message: string };
    result?: { tools?: Tool[]; content?: { text: string }[]; isError?: boolean };
  }
  function fail(message: string): never {
    console.error(message);
    process.exit(1);
  }
  // Agents stop their dev servers with `pkill node`, which must not match this process.
  process.title = "coppice-tools";
  const socket = process.getBuiltinModule("node:net").connect(path);
  socket.on("error", (error) => fail(`The tools are out of reach: ${error.message}`));
  if (name === "--mcp") {
    process.stdin.pipe(socket).pipe(process.stdout);
    socket.on("close", () => process.stdin.destroy());
    return;
  }

  const lines = process
    .getBuiltinModule("node:readline")
    .createInterface({ input: socket })
    [Symbol.asyncIterator]();
  const send = (message: object) => socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let id = 0;
  async function request(method: string, params: object) {
    send({ id: ++id, method, params });
    for (;;) {
      const { value } = await lines.next();
      const reply: Reply = JSON.parse(value ?? fail("The tools hung up."));
      if (reply.id === id) return reply.result ?? fail(reply.error?.message ?? "The call failed.");
    }
  }
  function help({ name: tool, description, inputSchema: { properties = {}, required = [] } }: Tool): string {
    const options = Object.entries(properties).map(
      ([key, { type, description: details = "" }]) =>
        `\n  --${key} <${type === "array" ? "repeatable" : (type ?? "value")}>${required.includes(key) ? " (required)" : ""} ${details}`,
    );
    return `${tool}: ${description}${options.join("")}`;
  }
  function parseArguments(tool: Tool): unknown {
    const values: Record<string, unknown> = {};
    while (args.length > 0) {
      const [, key = "", joined] = /^--([\w-]+)(?:=(.*))?$/s.exec(args.shift() ?? "") ?? [];
      const { type } =
        tool.inputSchema.properties?.[key] ?? fail(`Give options as --name value.\n${help(tool)}`);
      const isFlag = type === "boolean" && !["true", "false"].includes(args[0] ?? "");
      const text = joined ?? (isFlag ? "true" : args.shift()) ?? fail(`--${key} needs a value.`);
      if (type === "array") values[key] = [values[key] ?? [], text].flat();
      else if (type === "boolean") values[key] = text !== "false";
      else values[key] = type === "number" || type === "integer" ? Number(text) : text;
    }
    return values;
  }

  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "command", version: "1" },
  });
  send({ method: "notifications/initialized" });
  const { tools = [] } = await request("tools/list", {});
  const tool = tools.find((one) => one.name === name);
  if (!tool || args[0] === "--help") {
    const text = (tool ? [tool] : tools).map(help).join("\n\n");
    if (!tool && name && !["help", "--help"].includes(name)) fail(`There is no tool ${name}.\n\n${text}`);
    console.log(text);
  } else {
    const { content = [], isError } = await request("tools/call", { name, arguments: parseArguments(tool) });
    const text = content.map((part) => part.text).join("\n");
    if (isError) fail(text);
    console.log(text);
  }
  socket.destroy();
}
