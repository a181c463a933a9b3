import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseConfig } from "../../src/config/read/parse.ts";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { parsePlan } from "../../src/threads/plans/parse.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const lines = (count, make) => times(count, make).join("\n");
const read = (text) => parseRepositoryConfig([{ name: "c.yml", text }]);

test.for([
  ["larger than 128 KB", `# ${"é".repeat(70_000)}`],
  ["more than 8000 keys, values and signs", lines(3000, (n) => `k${n}: 1`)],
  ["nested too deeply", `${"- ".repeat(3900)}x`],
  ["more than 100 aliases", `x-a: &a 1\nx-b: [${"*a,".repeat(101)}]`],
  ["more than 30 of its brackets", `verify: ${"[".repeat(31)}`],
  ["more than 5000 keys and values", `x-a:\n${lines(2600, (n) => `  k${n}: 1`)}`],
  [
    "expand too far",
    `x-a: &a {${times(300, (n) => `k${n}: 1`).join()}}\nschedules:\n${lines(20, (n) => `  s${n}: *a`)}`,
  ],
  ["expand too far", `x-0: &a0 {a: 1}\n${lines(40, (n) => `x-${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`)}`],
  ["expand too far", "x-a: &a [*a]"],
])("a config or a plan is refused with: %s", ([why, text]) => {
  const problems = [expect.stringContaining(why)];
  expect(read(`label: robot\n${text}`)).toMatchObject({ problems, label: "robot" });
  expect(() => parseConfig(serverSchema, text, "server.yml")).toThrow(why);
  expect(parsePlan(`\`\`\`coppice\n${text}\n\`\`\``)).toEqual({ problems });
});

test("a hundred mistakes are explained, and the rest are mentioned", () => {
  const getProblems = (count) => read(lines(count, (n) => `k${n}: 1`)).problems;
  expect(getProblems(100).at(-1)).toContain("c.yml:100: `k99` is not a known key");
  expect(getProblems(500)).toEqual([
    ...getProblems(100),
    expect.stringContaining("more mistakes than these 100"),
  ]);
});

test("the largest plan that the keys allow, and twenty long schedules, are well within the limits", () => {
  const tasks = times(25, (n) => ({
    id: `t${n}`,
    do: "Do [this. ".repeat(100),
    owns: times(30, (m) => `src/${n}/${m}/**`),
    after: times(n, (m) => `t${m}`),
  }));
  expect(parsePlan(`\`\`\`coppice\n${stringify({ tasks })}\`\`\``).tasks).toHaveLength(25);
  const schedules = Object.fromEntries(
    times(20, (n) => [`s${n}`, { cron: "0 9 * * *", task: "* [ {\n".repeat(400) }]),
  );
  expect(read(stringify({ schedules })).schedules).toHaveLength(20);
});
