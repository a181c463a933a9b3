import { expect, test } from "vitest";
import { stringify } from "yaml";
import { nextTick } from "../../src/config/schema/cron.ts";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { parseWebhook } from "../../src/handlers/webhooks/schemas.ts";

const readText = (text) => parseRepositoryConfig([{ name: "coppice.yml", text }]);
const file = (...lines) =>
  ["schedules:", "  deps:", "    task: Update.", ...lines.map((line) => `    ${line}`)].join("\n");

test("schedules are read beside the config that issues' documents store, and not into it", () => {
  expect(readText(file("cron: 0 9 * * MON-fri", 'notify: "@maintainer"'))).toEqual({
    config: { ...repositorySchema.parse({}), file: "coppice.yml" },
    schedules: [
      { name: "deps", cron: "0 9 * * MON-fri", timezone: "UTC", task: "Update.", notify: "maintainer" },
    ],
  });
});

test.for([
  [["cron: 0 0 9 * * *"], /:4: `schedules.deps.cron` must be five fields/],
  [['cron: "@daily"'], /:4: .* must be five fields/],
  [["cron: Jan 1 2030 10:00 GMT"], /:4: .* must be five fields/],
  [["cron: 0 24 * * *"], /:4: .* field 2 is an hour from 0 to 23/],
  [["cron: 0 9 * * fri-mon"], /:4: .* field 5 is a weekday/],
  [["cron: 0 0 30 2 *"], /:4: .* none of its months has such a day/],
  [["cron: */5 * * * *"], /:4: .*Put the value in quotes/],
  [[], /:2: `schedules.deps.cron` is missing/],
  [["cron: 0 9 * * *", "timezone: Europe/Lisbn"], /:5: .* a known time zone, such as Europe\/Lisbon/],
  [["cron: 0 9 * * *", "timezone: new york"], /:5: .* such as America\/New_York/],
  [["cron: 0 9 * * *", 'timezone: "+01:00"'], /:5: .* a known time zone/],
  [["cron: 0 9 * * *", "timezone: BST"], /:5: .* such as Europe\/London or Asia\/Dhaka, because/],
  [["cron: 0 9 * * *", "timezone: est"], /:5: .* such as America\/New_York, because/],
  [["cron: 0 9 * * *", "timezone: CEST"], /:5: .* such as Europe\/Berlin, because/],
  [["cron: 0 9 * * *", "timezone: ECT"], /:5: .* the name of a place/],
  [["cron: 0 9 * * *", "time-zone: UTC"], /:5: .* Did you mean `timezone`/],
  [["cron: 0 9 * * *", "notify: acme/team"], /:5: .* one person's GitHub login/],
])("the mistake in %j is reported with its line", ([lines, problem]) => {
  expect(readText(file(...lines)).problems).toEqual([expect.stringMatching(problem)]);
});

test.for(["UTC", "GMT", "CET", "Japan", "US/Eastern", "EST5EDT", "Etc/UTC", "Asia/Kolkata"])(
  "the time zone %s has one meaning, and is accepted",
  (timezone) => {
    expect(readText(file("cron: 0 9 * * *", `timezone: ${timezone}`)).schedules).toMatchObject([
      { timezone },
    ]);
  },
);

test("names and the number of schedules are limited", () => {
  const read = (names) =>
    readText(
      stringify({
        schedules: Object.fromEntries(names.map((name) => [name, { cron: "0 9 29 2 *", task: "Do." }])),
      }),
    );
  const names = Array.from({ length: 21 }, (_, index) => `task-${index}`);
  expect(read(names.slice(1)).schedules).toHaveLength(20);
  expect(read(names).problems).toEqual([expect.stringContaining(":1: `schedules` must be at most 20")]);
  expect(read(["My task"]).problems).toEqual([expect.stringMatching(/:2: .* is not a valid name/)]);
});

test.for([
  ["keeps its local time", "0 9 * * *", "03-27T00:00", ["03-27T08:00", "03-28T07:00"]],
  ["in the skipped hour fires as that ends", "30 2 * * *", "03-27T12:00", ["03-28T01:00", "03-29T00:30"]],
  ["in the repeated hour fires once", "30 2 * * *", "10-30T12:00", ["10-31T00:30", "11-01T01:30"]],
  ["that was served late is not repeated", "30 2 * * *", "10-31T01:10", ["11-01T01:30"]],
  ["of every hour fires in both", "30 * * * *", "10-31T00:00", ["10-31T00:30", "10-31T01:30", "10-31T02:30"]],
])("when Berlin's clocks change, a tick %s", ([, cron, from, expected]) => {
  let time = Date.parse(`2027-${String(from)}Z`);
  const ticks = expected.map(() => (time = nextTick({ cron, timezone: "Europe/Berlin" }, time)));
  expect(ticks.map((tick) => new Date(tick).toISOString().slice(5, 16))).toEqual(expected);
});

test("a stored push keeps only whether it changed the config, or that its list cannot tell", () => {
  const stored = (commits) => {
    const push = parseWebhook("push", {
      ref: "refs/heads/main",
      repository: { id: 1, full_name: "a/b" },
      installation: { id: 1 },
      sender: { login: "maintainer", type: "User" },
      commits,
    });
    expect(parseWebhook("push", JSON.parse(JSON.stringify(push)))).toEqual(push);
    return push.commits;
  };
  const other = { added: ["a"], modified: ["b"], removed: [] };
  expect(stored([other])).toEqual([]);
  expect(stored([other, { ...other, removed: [".github/coppice.yml"] }, other])).toHaveLength(1);
  expect(stored([{ id: "no lists" }])).toBeUndefined();
  expect(stored(Array.from({ length: 2048 }, () => other))).toBeUndefined();
});
