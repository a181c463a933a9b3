import { expect, vi } from "vitest";
import { bareTest, clientFor, jwt, test } from "./fixtures.js";

const range = (length) => Array.from({ length }, (_, index) => index);
const orReset = (status) => status.catch(() => "reset");
const query = `{ repository(owner: "maintainer", name: "shop") { __typename } }`;

test("a share of the App's requests fails, some after taking effect", async ({ github, as }) => {
  async function run(seed) {
    const before = (await as.maintainer("GET")).open_issues;
    const { stop, counts } = github.injectFaults({ seed, replies: 0.5 });
    const statuses = [];
    for (const _ of range(40))
      statuses.push(await orReset(as.coppice.status("POST issues", { title: "One" })));
    stop();
    return { statuses, counts, made: (await as.maintainer("GET")).open_issues - before };
  }
  const first = await run(1);
  const { statuses, counts, made } = first;
  expect(new Set(statuses)).toEqual(new Set([201, 500, 502, 503, "reset"]));
  expect(Math.min(counts.before, counts.after)).toBeGreaterThan(4);
  expect(statuses.filter((status) => status !== 201)).toHaveLength(counts.before + counts.after);
  expect(made).toBe(40 - counts.before);
  expect(await run(1)).toEqual(first);
  expect((await run(2)).statuses).not.toEqual(statuses);
});

test("faults reach the JWT, GraphQL and git, but no person and no exempt request", async ({
  github,
  as,
  shop,
}) => {
  const { counts } = github.injectFaults({ seed: 1, replies: 1, except: /^GET .*\/labels$/ });
  expect(await orReset(as.app.status("GET /app"))).not.toBe(200);
  expect(await orReset(as.coppice.status("POST /graphql", { query }))).not.toBe(200);
  await expect(shop.git("push", shop.remote(as.coppice), "HEAD:agent")).rejects.toThrow("unable to access");
  const untouched = [as.coppice.status("GET labels"), as.maintainer.status("GET"), as.other.status("GET")];
  expect(await Promise.all(untouched)).toEqual([200, 200, 200]);
  expect(counts.before + counts.after).toBe(3);
  expect(() => github.injectFaults({ seed: 1 })).toThrow("Stop those first");
  expect(() => github.injectFaults({ seed: 1, replies: 10 })).toThrow("from 0 to 1");
});

test("webhooks are dropped, timed out, doubled and overtaken", async ({ github, as }) => {
  await github.idle();
  github.deliveries.splice(0);
  const webhooks = { drop: 0.15, fail: 0.15, double: 0.15, delay: 0.15 };
  const { stop, counts } = github.injectFaults({ seed: 1, webhooks });
  for (const _ of range(40)) await as.maintainer("POST issues", { title: "One" });
  stop();
  await github.idle();

  const made = github.deliveries.map(({ id }) => id);
  const listed = (await as.app("GET /app/hook/deliveries?per_page=100")).filter(
    ({ event }) => event === "issues",
  );
  const order = listed.map(({ guid }) => made.indexOf(guid)).reverse();
  const overtaken = order.filter((index, at) => order.slice(0, at).some((earlier) => earlier > index));
  expect(Math.min(...Object.keys(webhooks).map((fault) => counts[fault]))).toBeGreaterThan(0);
  expect(new Set(order).size).toBe(40 - counts.drop);
  expect(order).toHaveLength(40 - counts.drop + counts.double);
  expect(listed.filter(({ status }) => status === "timed out")).toHaveLength(counts.fail);
  expect(overtaken.length).toBeGreaterThan(0);
  expect(overtaken.length).toBeLessThanOrEqual(counts.delay);
});

test("a delayed webhook goes out even if none follows", async ({ github, as }) => {
  const { counts } = github.injectFaults({ seed: 1, webhooks: { delay: 1 } });
  await as.maintainer("POST issues", { title: "Last" });
  await github.idle();
  expect(counts.delay).toBe(1);
  expect(github.deliveries.at(-1).status).toBe(0);
});

test("a rate limit says how long to wait, and counts who did not", async ({ github, as, onTestFinished }) => {
  onTestFinished(() => void vi.useRealTimers());
  const start = Math.ceil(Date.now() / 1000);
  const at = (seconds) => vi.setSystemTime((start + seconds) * 1000);
  at(0);
  const secondary = github.limitRate({ seconds: 60, kind: "secondary", status: 429 });
  expect(await as.coppice.status("POST issues", { title: "One" })).toBe(429);
  at(59);
  expect((await as.coppice.call("GET issues")).headers.get("Retry-After")).toBe("1");
  expect([await as.maintainer.status("GET"), await as.app.status("GET /app")]).toEqual([200, 200]);
  at(60);
  expect(await as.coppice("GET issues")).toEqual([]);
  expect(secondary.counts).toEqual({ refused: 2, early: 1 });

  const primary = github.limitRate({ seconds: 30, kind: "primary", grace: 500 });
  const { status, headers } = await as.coppice.call("GET issues");
  expect(status).toBe(403);
  expect(Object.fromEntries(headers)).toMatchObject({
    "x-ratelimit-remaining": "0",
    "x-ratelimit-reset": String(start + 90),
  });
  expect((await as.coppice("POST /graphql", { query })).errors).toMatchObject([{ type: "RATE_LIMITED" }]);
  at(90);
  expect(await as.coppice.status("GET issues")).toBe(200);
  expect(primary.counts).toEqual({ refused: 2, early: 0 });
});

const unrecorded = bareTest.extend({ options: { record: false } });

unrecorded("recording of requests can be turned off", async ({ github }) => {
  expect(await clientFor(github, jwt(github)).status("GET /app")).toBe(200);
  expect(github.exchanges).toEqual([]);
});

test("a new token is refused at first, by the API and by git, and so are a PR and a check after a push", async ({
  github,
  as,
  shop,
}) => {
  github.setLag({ tokens: 1, refs: 1 });
  const app = await as.mint({ repositories: ["shop"] });
  expect([await app.status("GET"), await app.status("GET"), await as.other.status("GET")]).toEqual([
    404, 200, 200,
  ]);
  const head_sha = await shop.commit({ "new.txt": "" });
  const push = () => shop.git("push", shop.remote(app), "HEAD:agent");
  await expect(push()).rejects.toThrow("Authentication failed");
  github.failPushes("internal", "commit-refs");
  await expect(push()).rejects.toThrow(/remote rejected.*\(Internal Server Error\)/);
  await expect(push()).rejects.toThrow(/remote: fatal error in commit_refs[^]*\(failure\)/);
  await push();

  const open = () => app.call("POST pulls", { title: "New", head: "agent", base: "trunk" });
  const check = () => app.call("POST check-runs", { name: "test", head_sha });
  expect((await open()).data.errors).toMatchObject([{ field: "head", code: "invalid" }]);
  expect((await check()).data.message).toBe(`No commit found for SHA: ${head_sha}`);
  expect([(await open()).status, (await check()).status]).toEqual([201, 201]);

  github.limitRate({ seconds: 60, kind: "content" });
  const { status, data } = await app.call("POST issues", { title: "Soon" });
  expect([status, data.errors[0].message, await app.status("GET")]).toEqual([
    422,
    "was submitted too quickly",
    200,
  ]);
});
