import { once } from "node:events";
import { copyFile, mkdir } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** One run of an agent, as the test plays it. */
function turnOf(socket, lines, opening) {
  const order = async (message) => {
    socket.write(`${JSON.stringify(message)}\n`);
    const { value } = await lines.next();
    return value && JSON.parse(value);
  };
  const turn = {
    ...opening,
    thread: /on branch `coppice[/-](\d+-[a-z])/.exec(opening.prompt)?.[1],
    repo: /#\d+ of (\S+)\. /.exec(opening.prompt)?.[1],
    running: true,
    /** Resolves when the agent's process is gone. */
    ended: new Promise((resolve) => socket.on("close", resolve)).then(() => void (turn.running = false)),
    /** Runs a shell command as the agent, and gives `{status, stdout, stderr}`. */
    attempt: (sh) => order({ sh }),
    async sh(command) {
      const result = await turn.attempt(command);
      if (result?.status !== 0)
        throw new Error(`The agent could not run ${command}: ${JSON.stringify(result)}`);
      return result.stdout.trim();
    },
    print: (text) => order({ print: `${text}\n` }),
    async finish(summary = "Done.", exit = 0) {
      socket.write(`${JSON.stringify({ print: summary, exit })}\n`);
      await turn.ended;
    },
    /** Runs a command, then ends the turn well. */
    async does(command, summary) {
      await turn.sh(command);
      await turn.finish(summary);
    },
  };
  return turn;
}

/** Agents that run in the real sandbox, and that a test plays through a socket in a mounted folder. */
export async function startPuppets(folder) {
  await mkdir(folder);
  const [script, path] = [join(folder, "agent.mjs"), join(folder, "agent.sock")];
  await copyFile(new URL("puppet-agent.mjs", import.meta.url), script);
  const turns = [];
  const sockets = new Set();
  const server = createServer(async (socket) => {
    sockets.add(socket.on("error", () => {}));
    const lines = createInterface({ input: socket })
      .on("error", () => {})
      [Symbol.asyncIterator]();
    const { value } = await lines.next();
    if (!value) return;
    const turn = turnOf(socket, lines, JSON.parse(value));
    turns.push(turn);
    turn.alongside = turns.filter(({ running }) => running).length;
  });
  await once(server.listen(path), "listening");
  return {
    /** Every turn so far. `alongside` counts the agents that ran when it began, with itself. */
    turns,
    harness: (name) => ({
      type: "command",
      command: [process.execPath, script, path, name],
      mounts: [folder],
    }),
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
