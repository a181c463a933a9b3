import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhooks } from "@octokit/webhooks";
import { expect } from "vitest";
import { attemptIds, test as base } from "./fixtures.js";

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

test("the App can list its deliveries, and ask for one again", async ({ github, as, shop, receiver }) => {
  receiver.status = 503;
  await as.maintainer("POST issues", { title: "Refused" });
  await github.idle();
  const release = github.holdWebhooks();
  await as.maintainer("POST issues", { title: "Never sent" });
  release({ drop: true });
  github.deliveries.splice(0);
  receiver.status = 200;

  const [id] = await attemptIds(github, as.app);
  const { request } = await as.app(`GET /app/hook/deliveries/${id}`);
  expect(request.payload.issue.title).toBe("Refused");
  expect(await as.app.status(`POST /app/hook/deliveries/${BigInt(Number(id))}/attempts`)).toBe(404);
  expect(await as.coppice.status(`POST /app/hook/deliveries/${id}/attempts`)).toBe(401);
  expect(await as.app.status(`POST /app/hook/deliveries/${id}/attempts`)).toBe(202);
  await github.idle();
  expect(receiver.titles()).toEqual(["Refused", "Refused"]);

  const { data, headers } = await as.app.call("GET /app/hook/deliveries?per_page=2");
  const same = {
    guid: receiver.received[0].id,
    event: "issues",
    action: "opened",
    repository_id: shop.repo.id,
  };
  expect(data).toMatchObject([
    { ...same, redelivery: true, status: "OK", status_code: 200 },
    { ...same, redelivery: false, status: "Invalid HTTP Response: 503", status_code: 503 },
  ]);
  expect(await as.app("GET /app/hook/deliveries?status=failure")).toEqual([data[1]]);

  // A delivery that comes in between does not shift the next page.
  await as.maintainer("POST issues", { title: "Later" });
  await github.idle();
  const older = await as.app.call(`GET ${/<http:..[^/]+(.*)>; rel="next"/.exec(headers.get("Link"))[1]}`);
  expect(older.data).toMatchObject([
    { event: "check_suite" },
    { event: "push", action: null, status_code: 0 },
  ]);
  expect(older.headers.get("Link")).toBeNull();
});

test("the App receives and does only what it asked for and the account accepted", async ({
  github,
  as,
  shop,
}) => {
  const { permissions } = await as.app("GET /app");
  const accepted = { metadata: "read", issues: "read" };
  const restore = github.setAppPermissions({ events: ["issue_comment", "push"], accepted });
  await as.maintainer("POST issues", { title: "One" });
  await as.maintainer("POST issues/1/comments", { body: "Text" });
  await shop.push({ "a.txt": "a" });
  expect(shop.takeEvents()).toEqual(["issue_comment.created"]);
  expect((await as.app("GET /app")).permissions).toEqual(permissions);
  expect((await as.app("GET installation")).permissions).toEqual(accepted);
  expect(await as.coppice.status("POST issues", { title: "Two" })).toBe(403);

  restore();
  await as.coppice("POST issues", { title: "Two" });
  expect(shop.takeEvents()).toEqual(["issues.opened"]);
});
