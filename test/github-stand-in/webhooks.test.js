import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhooks } from "@octokit/webhooks";
import { expect } from "vitest";
import { test as base } from "./fixture.js";

const test = base.extend({
  async receiver({ github }, use) {
    const webhooks = new Webhooks({ secret: github.webhookSecret });
    const receiver = {
      status: 200,
      received: [],
      titles: () => receiver.received.map((each) => each.issue.title),
    };
    async function receive(request, response) {
      const {
        "x-github-delivery": id,
        "x-github-event": event,
        "x-hub-signature-256": signature,
      } = request.headers;
      const body = await text(request);
      receiver.received.push({
        id,
        event,
        signed: await webhooks.verify(body, signature),
        ...JSON.parse(body),
      });
      response.writeHead(receiver.status).end();
    }
    const server = createServer((request, response) => void receive(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    await github.idle();
    github.setWebhookUrl(`http://127.0.0.1:${server.address().port}/`);
    await use(receiver);
    server.closeAllConnections();
    server.close();
  },
});

test("a failed delivery is not retried, and a redelivery keeps its id", async ({ github, as, receiver }) => {
  receiver.status = 500;
  await as.maintainer("POST issues", { title: "Größe 🎉" });
  await github.idle();
  const failed = github.deliveries.at(-1);
  receiver.status = 200;
  await github.redeliver(failed);

  const { id } = await as.app("GET installation");
  const expected = { id: failed.id, event: "issues", signed: true, installation: { id } };
  expect(receiver.received).toMatchObject([expected, expected]);
  expect(github.deliveries.slice(-2).map(({ status }) => status)).toEqual([500, 200]);
});

test("held webhooks come late, reversed or never", async ({ github, as, receiver }) => {
  let release = github.holdWebhooks();
  for (const title of ["One", "Two"]) await as.maintainer("POST issues", { title });
  await github.idle();
  expect(receiver.titles()).toEqual([]);
  release({ order: "reversed" });

  release = github.holdWebhooks();
  await as.maintainer("POST issues", { title: "Lost" });
  release({ drop: true });
  await as.maintainer("POST issues", { title: "Three" });
  await github.idle();
  expect(receiver.titles()).toEqual(["Two", "One", "Three"]);
});

test("an interceptor can let a write happen and then answer 502", async ({ github, as }) => {
  const remove = github.intercept(async ({ actor }, next) => {
    const reply = await next();
    return actor === "coppice[bot]" ? new Response("Bad Gateway", { status: 502 }) : reply;
  });
  expect(await as.coppice.status("POST issues", { title: "One" })).toBe(502);
  expect(github.exchanges.at(-1)).toMatchObject({
    method: "POST",
    path: "/repos/maintainer/shop/issues",
    actor: "coppice[bot]",
    requestBody: { title: "One" },
    status: 502,
  });
  remove();
  expect(await as.coppice("GET issues")).toMatchObject([{ title: "One" }]);
});
