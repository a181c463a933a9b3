import { readFileSync } from "node:fs";
import { buildClientSchema, findBreakingChanges } from "graphql";
import { expect } from "vitest";
import { schema } from "../../demo/github/routes/graphql/schema.ts";
import { findApiMismatches } from "../support/openapi.js";
import { test } from "./fixtures.js";

/** Takes the last exchange out of the record, where the fixture would count it against the test. */
const judgeLast = (github) => findApiMismatches({ exchanges: [github.exchanges.pop()], deliveries: [] });

test("the checker finds faults in requests", async ({ github, as, shop }) => {
  const output = { title: "Fine", summary: "Fine", txet: "" };
  const cases = [
    ["POST issues", { title: "One", lables: ["bug"] }, "/lables is not a key"],
    ["POST check-runs", { name: "ci", head_sha: shop.first, output }, "/output/txet is not a key"],
    ["POST issues", { body: "No title" }, "required property 'title'"],
    ["GET issues?lables=bug", undefined, "?lables is not a parameter"],
    ["GET issues?state=merged", undefined, "?state cannot be merged"],
    ["GET tickets", undefined, "GitHub has no such route"],
    ["GET releases", undefined, "is not served by the local GitHub"],
    ["POST /graphql", { query: "{ viewer { nickname } }" }, 'Cannot query field "nickname"'],
    ["POST /graphql", { query: "{ viewer { login } }" }, 'Cannot query field "viewer"'],
  ];
  for (const [route, body, fault] of cases) {
    await as.coppice.call(route, body);
    expect(judgeLast(github)).toEqual([expect.stringContaining(fault)]);
  }
});

test("the checker finds faults in replies and webhooks", async ({ github, as }) => {
  await as.maintainer("POST issues", { title: "One" });
  const exchange = github.exchanges.at(-1);
  const delivery = github.deliveries.at(-1);
  const reply = (change) => findApiMismatches({ exchanges: [{ ...exchange, ...change }], deliveries: [] });
  const webhook = (change) =>
    findApiMismatches({
      exchanges: [],
      deliveries: [{ ...delivery, payload: { ...delivery.payload, ...change } }],
    });
  const issue = exchange.responseBody;

  expect([...reply({}), ...webhook({})]).toEqual([]);
  expect(reply({ responseBody: { ...issue, number: "1" } }).join()).toContain("/number must be integer");
  expect(reply({ responseBody: { ...issue, user: {} } }).join()).toContain("/user must have required");
  expect(reply({ status: 200 }).join()).toContain("is not a status of this route");
  expect(webhook({ sender: undefined }).join()).toContain("required property 'sender'");
  expect(webhook({ action: "made" }).join()).toContain("GitHub has no such event");
});

test("the GraphQL schema is a subset of GitHub's", () => {
  const file = new URL("../tools/node_modules/@octokit/graphql-schema/schema.json", import.meta.url);
  const published = JSON.parse(readFileSync(file, "utf8"));
  const breaks = findBreakingChanges(schema, buildClientSchema(published.data ?? published));
  // Directives such as @oneOf are the library's own additions to every schema.
  expect(breaks.filter(({ type }) => !type.startsWith("DIRECTIVE"))).toEqual([]);
});
