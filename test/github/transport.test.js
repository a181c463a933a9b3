// Single odd replies, which the local GitHub never gives.
import nock from "nock";
import { afterAll, afterEach, expect, test } from "vitest";
import { Token } from "../../src/github/client/token.ts";
import { Transport } from "../../src/github/client/transport.ts";
import { ignoreStatus, isPermanent, RetryLaterError } from "../../src/github/errors.ts";

const API = "http://127.0.0.1:9";
const REPO = { owner: "acme", repo: "shop" };
const ISSUE = { ...REPO, issue_number: 1 };
const PATH = "/repos/acme/shop/issues/1";
const PROOF = "/repositories/7";
const NOT_FOUND = { message: "Not Found" };
const NO_ACCESS = { message: "Resource not accessible by integration" };
const HTML = { "content-type": "text/html" };

nock.disableNetConnect();
afterEach(() => {
  const unused = nock.pendingMocks();
  nock.cleanAll();
  expect(unused).toEqual([]);
});
// Other test files share this process, and talk to real servers.
afterAll(() => {
  nock.enableNetConnect();
  nock.restore();
});

/** With `newForMs`, the first token has just been issued. */
function connect(newForMs = 0) {
  const pauses = [];
  const limiter = {
    reserve: async () => ({ granted: true, wait: 0 }),
    pause: async (_installation, limit) => pauses.push(limit),
    pausedFor: async () => 0,
  };
  const tokens = [new Token("old", { issues: "write" }, newForMs), new Token("new")];
  const access = { installation: 1, repo: 7, signal: new AbortController().signal };
  const octokit = new Transport(API, limiter).createRepoClient(access, {
    get: async () => tokens[0],
    drop: () => tokens.shift(),
  });
  return { octokit, pauses };
}

test("a read is repeated after a proxy's error page, and after a reset connection", async () => {
  const reset = Object.assign(new Error("reset"), { code: "ECONNRESET" });
  nock(API).get(PATH).reply(502, "<h1>Bad Gateway</h1>", HTML);
  nock(API).get(PATH).replyWithError(reset);
  nock(API).get(PATH).reply(200, { title: "Greet" });
  expect((await connect().octokit.rest.issues.get(ISSUE)).data).toEqual({ title: "Greet" });
});

test("a write that meets an error page is sent once, and left to its job", async () => {
  nock(API).post(`${PATH}/comments`).reply(504, "<h1>Timeout</h1>", HTML);
  const error = await connect()
    .octokit.rest.issues.createComment({ ...ISSUE, body: "Hello" })
    .catch((thrown) => thrown);
  expect([error.status, isPermanent(error)]).toEqual([504, false]);
});

test("a write whose token was revoked is sent again with a new one", async () => {
  const post = (token) =>
    nock(API, { reqheaders: { authorization: `token ${token}` } }).post(`${PATH}/comments`);
  post("old").reply(401, { message: "Bad credentials" });
  post("new").reply(201, { id: 5 });
  const { data } = await connect().octokit.rest.issues.createComment({ ...ISSUE, body: "Hello" });
  expect(data).toEqual({ id: 5 });
});

test.for([
  [
    "a 403 with no header",
    403,
    { message: "You have exceeded a secondary rate limit." },
    {},
    { kind: "secondary" },
  ],
  [
    "the limit on content",
    422,
    { message: "Validation Failed", errors: [{ message: "was submitted too quickly" }] },
    {},
    { kind: "secondary" },
  ],
  ["a gateway's 429", 429, "Slow down", HTML, { kind: "secondary" }],
  ["`retry-after: 0`", 403, { message: "Wait" }, { "retry-after": "0" }, { kind: "secondary", wait: 1000 }],
  [
    "the hour's limit",
    403,
    { message: "API rate limit exceeded" },
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1" },
    { kind: "primary", wait: 1000 },
  ],
])("%s pauses the installation", async ([, status, body, headers, limit]) => {
  nock(API).get(PATH).reply(status, body, headers);
  const { octokit, pauses } = connect();
  await expect(octokit.rest.issues.get(ISSUE)).rejects.toBeInstanceOf(RetryLaterError);
  expect(pauses).toEqual([limit]);
});

test("a 403 that is no rate limit is permanent, and pauses nothing", async () => {
  nock(API).get(PROOF).reply(200, {});
  nock(API).get(PATH).twice().reply(403, NO_ACCESS);
  const { octokit, pauses } = connect();
  await expect(octokit.rest.issues.get(ISSUE)).rejects.toSatisfy(isPermanent);
  expect(pauses).toEqual([]);
});

const withOld = () => nock(API, { reqheaders: { authorization: "token old" } });

test.for([401, 403, 404])("a new token that gets %i is used again until GitHub knows it", async (status) => {
  withOld().get(PATH).reply(status, NOT_FOUND).get(PROOF).times(3).reply(status, NOT_FOUND);
  withOld().get(PROOF).reply(200, {});
  // Another server lags behind the one that has accepted it.
  withOld().get(PATH).reply(status, NOT_FOUND).get(PATH).reply(200, { title: "Greet" });
  expect((await connect(60_000).octokit.rest.issues.get(ISSUE)).data).toEqual({ title: "Greet" });
});

test.for([
  [60_000, 3],
  [0, 1],
])(
  "with an accepted token that is new for %i ms, a true 404 takes %i requests",
  async ([newForMs, times]) => {
    withOld().get(PROOF).reply(200, {}).get(PATH).times(times).reply(404, NOT_FOUND);
    const { octokit } = connect(newForMs);
    await octokit.request(PROOF);
    expect(await ignoreStatus([404], octokit.rest.issues.get(ISSUE))).toBeUndefined();
  },
);

test("a token that GitHub never accepts is replaced, and its 404 is no answer", async () => {
  withOld().get(PATH).reply(404, NOT_FOUND).get(PROOF).reply(404, NOT_FOUND);
  nock(API, { reqheaders: { authorization: "token new" } })
    .get(PATH)
    .reply(200, { title: "Greet" });
  expect((await ignoreStatus([404], connect().octokit.rest.issues.get(ISSUE))).status).toBe(200);
});

test("a new token waits for a permission that it has, and not for one that it lacks", async () => {
  const needs = (permissions) => ({ "x-accepted-github-permissions": permissions });
  withOld().get(PATH).times(4).reply(403, NO_ACCESS, needs("pull_requests=read; issues=read"));
  withOld().get(PROOF).reply(200, {}).get(PATH).reply(200, {});
  const { octokit } = connect(60_000);
  expect((await octokit.rest.issues.get(ISSUE)).status).toBe(200);
  withOld().get(PATH).times(3).reply(403, NO_ACCESS, needs("issues=read,members=read"));
  await expect(octokit.rest.issues.get(ISSUE)).rejects.toMatchObject({ status: 403 });
});

test("GraphQL's refusal of a new token is lag too, and its limit on content is a rate limit", async () => {
  withOld()
    .post("/graphql")
    .reply(200, { data: { node: null }, errors: [{ type: "NOT_FOUND", message: "No" }] });
  withOld()
    .get(PROOF)
    .reply(200, {})
    .post("/graphql")
    .reply(200, { data: { node: 1 } });
  const { octokit, pauses } = connect(60_000);
  expect(await octokit.graphql("query { node }")).toEqual({ node: 1 });
  withOld()
    .post("/graphql")
    .reply(200, { errors: [{ type: "UNPROCESSABLE", message: "was submitted too quickly" }] });
  await expect(octokit.graphql("mutation { add }")).rejects.toBeInstanceOf(RetryLaterError);
  expect(pauses).toEqual([{ kind: "secondary" }]);
});

test("git insists on a new token until it has worked, and then takes a 401 to mean that it is revoked", async () => {
  const token = new Token("new", {}, 60_000);
  const statuses = [401, 403, 404, 401, 200, 401, 401, 401, 200];
  const send = async () => {
    const status = statuses.shift();
    if (status !== 200) throw Object.assign(new Error("Refused"), { status });
  };
  await token.insist(send);
  await expect(token.insist(send)).rejects.toMatchObject({ status: 401 });
  expect(statuses).toEqual([200]);
});
