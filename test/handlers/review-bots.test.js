import { expect, test } from "vitest";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { isReviewBot } from "../../src/config/schema/review-bots.ts";
import { onBotReview } from "../../src/handlers/webhooks/review-bots.ts";
import { parseWebhook } from "../../src/handlers/webhooks/schemas.ts";

const bot = (name) => ({ login: `${name}[bot]`, type: "Bot" });
const reviewBy = (sender, { state = "commented", author = bot("coppice") } = {}) =>
  parseWebhook("pull_request_review", {
    action: "submitted",
    repository: { id: 7, full_name: "acme/shop" },
    installation: { id: 1 },
    sender,
    pull_request: { number: 2, title: "Count", user: author },
    review: { id: 3, node_id: "R", body: "/retry", state, submitted_at: "2026-01-01T00:00:00Z" },
  });

test("a bot is listed in any spelling, and a person of that name is not", () => {
  const config = repositorySchema.parse({ "review-bots": ["Lint[BOT]", "spell"] });
  const bots = repositorySchema.parse(config)["review-bots"];
  const users = [bot("lint"), bot("Spell"), bot("linter"), { login: "spell", type: "User" }];
  expect(users.map((user) => isReviewBot(bots, user))).toEqual([true, true, false, false]);
});

test.for(["copilot", "@Copilot", "copilot[bot]", "github-copilot", "copilot-pull-request-reviewer[bot]"])(
  "`%s` means Copilot under both its logins, and nobody with a similar one",
  (name) => {
    const bots = repositorySchema.parse({ "review-bots": [name] })["review-bots"];
    const copilot = [{ login: "Copilot", type: "Bot" }, bot("copilot-pull-request-reviewer")];
    const people = ["Copilot", "copilot-pull-request-reviewer"].map((login) => ({ login, type: "User" }));
    const apps = ["copilot", "github-copilot", "copilot-swe-agent", "copilot-reviewer"].map(bot);
    expect([...copilot, ...people, ...apps].filter((user) => isReviewBot(bots, user))).toEqual(copilot);
    expect(copilot.filter((user) => isReviewBot(["lint"], user))).toEqual([]);
  },
);

test("Coppice's own reviews, a bot's approvals and its reviews of people's work are not stored", () => {
  expect(reviewBy(bot("lint"))).toBeDefined();
  expect(reviewBy(bot("coppice"))).toBeUndefined();
  expect(reviewBy(bot("lint"), { state: "approved" })).toBeUndefined();
  expect(reviewBy(bot("lint"), { author: { login: "maintainer", type: "User" } })).toBeUndefined();
});

test("the review of an unlisted bot adds no effect, and asks GitHub nothing", async () => {
  const thread = {
    id: "1-a",
    runs: [],
    queue: [],
    waits: {},
    publishing: {},
    fixes: { rounds: 0 },
    pushed: "head",
    work: { head: "head" },
    pull: { number: 2, state: "open" },
  };
  const issue = { config: repositorySchema.parse({ "review-bots": ["lint"] }), threads: [thread] };
  const added = [];
  const engine = {
    store: { find: async () => 1, read: async () => issue },
    now: async () => 0,
    addEffect: async (_, { effect }) => added.push(effect),
  };
  const repository = () => expect.unreachable();
  await onBotReview({ engine, repository, webhook: reviewBy(bot("spell")) });
  expect(added).toEqual([]);
  await onBotReview({ engine, repository, webhook: reviewBy(bot("lint")) });
  expect(added).toEqual([{ type: "bot-reviews", thread: "1-a" }]);
});
