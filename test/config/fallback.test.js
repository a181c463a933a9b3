import { expect } from "vitest";
import { test as base } from "../support/fixtures.js";

const test = base.extend({
  /** Makes the owner's `.github`. It is left with no config, since other files' repositories would follow it. */
  async newFallback({ newRepo }, use) {
    let shared;
    await use(async (config) => (shared = await newRepo({ name: ".github", config })));
    await shared?.git("rm", "--ignore-unmatch", "*coppice.y*");
    await shared?.git("commit", "--allow-empty", "--message", "Remove the config");
    await shared?.git("push", "origin", "HEAD:main");
  },
});

const OWNERS = `label: robot
verify: echo from the owner
together: { enabled: no }
schedules:
  deps: { cron: 0 9 * * 1, task: Update. }
`;

test("a repository with no config follows its owner's .github repository", async ({
  newRepo,
  newFallback,
  world,
}) => {
  const repo = await newRepo({ config: null });
  const issue = await repo.openIssue("Add a greeting");
  const asked = () =>
    world.github.exchanges.filter(({ path }) => path.includes("/maintainer/.github/")).length;
  const relabel = async () => {
    await issue.unlabel("robot").catch(() => {});
    await issue.label("robot");
  };

  // There is none yet, and that is not asked for each label.
  const before = asked();
  await issue.label("robot");
  await issue.label("bug");
  await world.quiet();
  expect(await issue.comments()).toEqual([]);
  expect(asked() - before).toBeLessThan(2);

  const shared = await newFallback("label: robot\nverfy: x\n");
  await world.quiet();
  await relabel();
  expect(await issue.reply()).toMatch(
    /takes that of maintainer\/\.github\.\nmaintainer\/\.github:\.github\/coppice\.yml:2: `verfy`/,
  );

  await shared.push({ ".github/coppice.yml": null, "coppice.yaml": OWNERS });
  await world.quiet();
  expect(await (await shared.openIssue("Ours")).ask("/schedule list")).toContain("`deps`");
  expect(await issue.ask("/schedule list")).toContain("has no schedules");

  // A failure is not taken for "no config", by which the label would mean nothing.
  let failures = 0;
  await shared.push({ "README.md": "# Theirs\n" });
  await world.quiet();
  world.github.intercept(({ path }, next) =>
    path.endsWith("/.github/contents/coppice.yaml") && failures++ === 0
      ? Response.json({ message: "Server Error" }, { status: 502 })
      : next(),
  );
  await relabel();
  expect((await issue.turn()).prompt).toContain("- `echo from the owner`");
  expect(failures).toBe(2);
});

test("a repository's own file, under either name, takes the fallback's place", async ({ newRepo, world }) => {
  const saved = Buffer.from("\uFEFFverify: echo café\r\ntogether: { enabled: false }\r\n", "utf16le");
  const repo = await newRepo({ config: null, files: { ".github/coppice.yaml": saved } });
  const first = await repo.labelIssue("Add a greeting");
  expect((await first.turn()).prompt).toContain("- `echo café`");

  await repo.push({ ".github/coppice.yml": "together: { enabled: false }\n" });
  await world.quiet();
  const before = world.github.exchanges.length;
  const second = await repo.labelIssue("Add a farewell");
  expect(await second.reply()).toContain(".github/coppice.yml and .github/coppice.yaml exist side by side");
  const paths = world.github.exchanges.slice(before).map(({ path }) => decodeURIComponent(path));
  expect(paths.filter((path) => path.includes(".github"))).toEqual([
    expect.stringMatching(/\/contents\/\.github\/coppice\.yml$/),
  ]);
});
