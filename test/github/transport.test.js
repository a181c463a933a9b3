// Single odd replies, which the local GitHub never gives.
import nock from "nock";
import { afterAll, afterEach, expect, test } from "vitest";
import { Transport } from "../../src/github/client/transport.ts";
import { isPermanent, RetryLaterError } from "../../src/github/errors.ts";

const API = "http://127.0.0.1:9";
const REPO = { owner: "acme", repo: "shop" };
const ISSUE = { ...REPO, issue_number: 1 };
const PATH = "/repos/acme/shop/issues/1";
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

function connect() {
  const pauses = [];
  const limiter = {
    reserve: async () => ({ granted: true, wait: 0 }),
    pause: async (_installation, time) => void pauses.push(time),
    pausedFor: async () => 0,
  };
  const tokens = ["old", "new"];
  const access = { installation: 1, repo: 7, signal: new AbortController().signal };
  const octokit = new Transport(API, limiter).createRepoClient(
    access,
    async () => tokens[0],
    () => tokens.shift(),
  );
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
  ["a 403 with no header", 403, { message: "You have exceeded a secondary rate limit." }, {}, 60_000],
  ["a gateway's 429", 429, "Slow down", HTML, 60_000],
  ["`retry-after: 0`", 403, { message: "Wait" }, { "retry-after": "0" }, 1000],
])("%s pauses the installation", async ([, status, body, headers, wait]) => {
  nock(API).get(PATH).reply(status, body, headers);
  const { octokit, pauses } = connect();
  await expect(octokit.rest.issues.get(ISSUE)).rejects.toBeInstanceOf(RetryLaterError);
  expect(pauses).toEqual([wait]);
});

test("a 403 that is no rate limit is permanent, and pauses nothing", async () => {
  nock(API).get(PATH).reply(403, { message: "Resource not accessible by integration" });
  const { octokit, pauses } = connect();
  await expect(octokit.rest.issues.get(ISSUE)).rejects.toSatisfy(isPermanent);
  expect(pauses).toEqual([]);
});
