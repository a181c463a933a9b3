import { expect } from "vitest";

const SERVE = `require("node:http").createServer((_, reply) => reply.end(process.argv[2]))
  .listen(process.argv[1], "127.0.0.1", () => console.log("up"))`;
const ASK = `require("node:http").get("http://127.0.0.1:" + process.argv[1], (reply) => reply.pipe(process.stdout))`;

/** Each agent starts a server on `port`, which is shell text. While all are up, each must reach its own. */
export async function expectOwnServers(turns, port) {
  for (const turn of turns) {
    await turn.sh(`node -e '${SERVE}' ${port} ${turn.thread} > ~/server 2>&1 &`);
    await expect.poll(() => turn.sh("cat ~/server")).toBe("up");
  }
  for (const turn of turns) expect(await turn.sh(`node -e '${ASK}' ${port}`)).toBe(turn.thread);
}
