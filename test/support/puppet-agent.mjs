// A `command` harness that does what the test at the other end of a socket tells it to.
import { spawnSync } from "node:child_process";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const [path, harness] = process.argv.slice(2);
const prompt = await text(process.stdin);
const socket = connect(path);
const send = (message) => socket.write(`${JSON.stringify(message)}\n`);

send({ prompt, harness, model: process.env.COPPICE_MODEL });
for await (const line of createInterface({ input: socket })) {
  const order = JSON.parse(line);
  if (order.sh !== undefined) {
    const { status, stdout, stderr } = spawnSync("sh", ["-c", order.sh], { encoding: "utf8" });
    send({ status, stdout, stderr });
    continue;
  }
  await new Promise((resolve) => process.stdout.write(order.print, resolve));
  if (order.exit !== undefined) process.exit(order.exit);
  send({});
}
process.exit(1);
