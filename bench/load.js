import { spawn } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { createTestbed } from "../test/support/testbed.js";

/** A testbed whose Coppice runs with Node's usual flags. */
export async function benchTestbed(options) {
  const testbed = await createTestbed({ flags: [], github: { record: false }, ...options });
  onTestFinished(() => testbed.close());
  return testbed;
}

export async function startBareProbot({ env }) {
  const child = spawn(process.execPath, [fileURLToPath(new URL("bare-probot.mjs", import.meta.url))], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill());
  const [port] = await Promise.race([once(child.stdout, "data"), once(child, "exit").then(() => [])]);
  if (!port) throw new Error("The bare Probot ended as it started.");
  return { pid: child.pid, url: `http://127.0.0.1:${String(port).trim()}` };
}

/** The webhook that `act` causes, which is not delivered. */
export async function captureWebhook({ github }, event, act) {
  await github.idle();
  const release = github.holdWebhooks();
  await act();
  release({ drop: true });
  return { event, payload: github.deliveries.findLast((delivery) => delivery.event === event).payload };
}

export function signWebhook({ github }, { event, payload }) {
  const body = Buffer.from(JSON.stringify(payload));
  const signature = `sha256=${createHmac("sha256", github.webhookSecret).update(body).digest("hex")}`;
  return {
    body,
    headers: {
      "content-type": "application/json",
      "x-github-event": event,
      "x-hub-signature-256": signature,
    },
  };
}

/** Posts `count` of the webhooks in turn, each with an id of its own, and gives the milliseconds that each took. */
export async function post(url, webhooks, { count, atOnce }) {
  const agent = new Agent({ keepAlive: true });
  const times = [];
  let sent = 0;
  async function sender() {
    while (sent < count) {
      const { body, headers } = webhooks[sent++ % webhooks.length];
      const start = performance.now();
      const options = { method: "POST", agent, headers: { ...headers, "x-github-delivery": randomUUID() } };
      const [reply] = await once(request(`${url}/api/github/webhooks`, options).end(body), "response");
      await once(reply.resume(), "end");
      if (reply.statusCode !== 200) throw new Error(`A webhook got ${reply.statusCode}.`);
      times.push(performance.now() - start);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, sender));
  agent.destroy();
  return times;
}
