import { expect } from "vitest";
import { test } from "../support/fixtures.js";

const WORKFLOW = `
on: pull_request
jobs:
  ci:
    runs-on: ubuntu-latest
    services:
      db:
        image: postgres
        env: { POSTGRES_USER: shop, POSTGRES_PASSWORD: "open sesame", POSTGRES_DB: orders }
        ports: ["5544:5432"]
    env:
      DB: postgres://shop:open%20sesame@localhost:5544/orders
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get install -y graphviz
      - run: sh lint.sh
      - run: psql "$DB" -v ON_ERROR_STOP=1 -f schema.sql
      - run: sh test.sh
      - run: no-such-browser --e2e
`;
const FILES = {
  ".github/workflows/ci.yml": WORKFLOW,
  "schema.sql": "create table orders (id int primary key);\n",
  "lint.sh": "! grep -q CREATE schema.sql\n",
  "test.sh": `psql "$DB" -v ON_ERROR_STOP=1 -c 'insert into orders (id) values (1)'\n`,
};

test("with no config, agents and checks get the workflow's database and linter, and the verdict says what is left", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: null, files: FILES });
  repo.testbed.github.onRun(repo.name, (run) => run.end("success"));
  const issue = await repo.labelIssue("Orders need a price");
  const first = await issue.turn();
  expect(first.prompt).toMatch(
    /PostgreSQL is running at postgres\w*:\/\/shop:open%20sesame@[\w.]+:5544\/orders/,
  );
  expect(first.prompt).toMatch(/Provided for this project: .*postgres \d+\.\d/);
  // The table that the agent makes would fail the checks, if they saw its database.
  await first.does(
    `psql "$DB" -v ON_ERROR_STOP=1 -f schema.sql && sh test.sh && echo 'CREATE table orders (id int primary key, price int);' > schema.sql`,
  );

  const pull = await issue.pull();
  expect((await pull.check()).output.summary).toContain("**1 check fails with this change**: `sh lint.sh`");
  await (await issue.turn()).does("sed -i s/CREATE/create/ schema.sql");

  expect(await issue.shows("Checks pass.")).toContain("| Detected | Needs: `postgres");
  const { conclusion, output } = await pull.check();
  expect(conclusion).toBe("success");
  expect(output.summary).toContain("no-such-browser --e2e` (it needs no-such-browser, which is not here)");
  expect(output.summary).toMatch(/graphviz.*sudo/);
  await pull.until("the batch's verdict", async () =>
    (await pull.check("together")).output.summary?.includes("Left to CI, and so not checked together"),
  );
  await pull.ask("/land");
  expect(await pull.reply()).toMatch(/Landed #2[^]*Left to CI.*no-such-browser/);
});

test("a detected setup that fails is not said to stand in a config, and its missing program is named", async ({
  newRepo,
}) => {
  const scripts = { prepare: "no-such-builder", test: "node -e 0" };
  const repo = await newRepo({
    config: null,
    files: { ".npmrc": "offline=true\naudit=false\n", "package.json": JSON.stringify({ scripts }) },
  });
  const issue = await repo.labelIssue("Anything");
  const text = await issue.reply();
  expect(text).toContain("The program `no-such-builder` was not found");
  expect(text).toContain("Coppice detected that command");
});
