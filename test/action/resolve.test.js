import { join } from "node:path";
import { expect } from "vitest";
import { MAIN, PATH } from "../support/coppice.js";
import { buildNpmProject, dependOn } from "../support/npm-project.js";
import { execute, test } from "./fixtures.js";

const SETTLED = "`package.json` (merged by key) and `package-lock.json` (locked again)";

test("with `resolve`, the Action settles a lockfile as the command line does", async ({
  directory,
  shop,
  action,
  comments,
}) => {
  await shop.push(buildNpmProject(["photos", "prices"]));
  const photos = await shop.propose("photos", dependOn(["basket", "photos"]));
  const prices = await shop.propose("prices", dependOn(["basket", "prices"]));
  const both = dependOn(["basket", "photos", "prices"])["package-lock.json"];
  const expected = { LOCKED: both.trimEnd() };
  const run =
    '! grep -q photos package.json || ! grep -q prices package.json || test "$(cat package-lock.json)" = "$LOCKED"';
  const inputs = { run, "pull-requests": `${photos.number} ${prices.number}` };

  const args = ["verify", "--json", "--resolve", "--base", "trunk", "--run", run, "photos", "prices"];
  const plain = await action("workflow_dispatch", {}, inputs);
  const [resolved, mistyped, own] = await Promise.all([
    action("workflow_dispatch", {}, { ...inputs, resolve: "true" }, expected),
    action("workflow_dispatch", {}, { ...inputs, resolve: "yes" }),
    execute(process.execPath, [MAIN, ...args], {
      cwd: join(directory, "checkout"),
      env: { PATH, HOME: directory, ...expected },
    }),
  ]);
  expect(plain).toMatchObject({ code: 1, conflicts: expect.stringContaining("package-lock.json") });
  expect(resolved).toMatchObject({ code: 0, passing: "[1,2]", conflicts: "[]" });
  expect(resolved.summary).toContain(`Conflicts were settled in ${SETTLED}. Nothing was pushed`);
  expect(mistyped).toMatchObject({ code: 2, stdout: expect.stringContaining("takes true or false") });
  expect(JSON.parse(own.stdout)).toMatchObject({ passing: ["photos", "prices"], conflicts: [] });
  expect(own.stderr).toContain("Locking package-lock.json again\n");

  await shop.git("checkout", "trunk");
  await shop.push(dependOn(["basket", "photos"]));
  const alone = await action(
    "workflow_dispatch",
    {},
    { run, "pull-requests": "2", resolve: "true" },
    expected,
  );
  expect(alone).toMatchObject({ code: 0, passing: "[2]" });
  expect((await comments(prices)).at(-1).body).toContain(SETTLED);
});
