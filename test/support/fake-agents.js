import { once } from "node:events";
import { copyFile, mkdir } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";

const encode = (fields) => `${fields.map((field) => Buffer.from(String(field)).toString("hex")).join(" ")}\n`;
const decode = (line) => line.split(" ").map((field) => Buffer.from(field, "hex").toString());

/** One run of an agent, which the test controls. */
function createTurn(socket, lines, details) {
  const send = async (...fields) => {
    socket.write(encode(fields));
    const { value } = await lines.next();
    return value === undefined ? undefined : decode(value);
  };
  const turn = {
    ...details,
    thread: /on branch `coppice[/-](\d+-[a-z])/.exec(details.prompt)?.[1],
    repo: /#\d+ of (\S+)\. /.exec(details.prompt)?.[1],
    running: true,
    /** Resolves when the agent's process is gone. */
    ended: new Promise((resolve) => socket.on("close", resolve)).then(() => void (turn.running = false)),
    /** Runs a shell command as the agent, and gives `{status, stdout, stderr}`. */
    async attempt(command) {
      const reply = await send("sh", command);
      return reply && { status: Number(reply[0]), stdout: reply[1], stderr: reply[2] };
    },
    async sh(command) {
      const result = await turn.attempt(command);
      if (result?.status !== 0)
        throw new Error(`The agent could not run ${command}: ${JSON.stringify(result)}`);
      return result.stdout.trim();
    },
    print: (text) => send("print", `${text}\n`),
    async finish(summary = "Done.", exit = 0) {
      socket.write(encode(["finish", summary, exit]));
      await turn.ended;
    },
    /** Runs a command, then ends the turn with exit code 0. */
    async does(command, summary) {
      await turn.sh(command);
      await turn.finish(summary);
    },
  };
  return turn;
}

/** Agents that run in the real sandbox, and that a test controls through a socket in a mounted folder. */
export async function startFakeAgents(folder) {
  await mkdir(folder);
  const [script, path] = [join(folder, "agent.pl"), join(folder, "agent.sock")];
  await copyFile(new URL("fake-agent.pl", import.meta.url), script);
  const turns = [];
  const sockets = new Set();
  const server = createServer(async (socket) => {
    sockets.add(socket.on("error", () => {}));
    const lines = createInterface({ input: socket })
      .on("error", () => {})
      [Symbol.asyncIterator]();
    const { value } = await lines.next();
    if (!value) return;
    const [prompt, harness, model] = decode(value);
    const turn = createTurn(socket, lines, { prompt, harness, model });
    turns.push(turn);
    turn.concurrent = turns.filter(({ running }) => running).length;
  });
  await once(server.listen(path), "listening");
  return {
    /** Every turn so far. `concurrent` counts the agents that were running when it began, including itself. */
    turns,
    harness: (name) => ({
      type: "command",
      command: ["perl", script, path, name],
      mounts: [folder],
    }),
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
