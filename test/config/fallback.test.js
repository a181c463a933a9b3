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

const OWNER_CONFIG = "\uFEFFlabel: robot\r\nverify: echo café\r\ntogether: { enabled: no }\r\n";

test("a repository follows its owner's .github until it has a file of its own", async ({
  newRepo,
  newFallback,
  testbed,
}) => {
  const { exchanges } = testbed.github;
  const getRequestsSince = (start) =>
    exchanges
      .slice(start)
      .map(({ path }) => decodeURIComponent(path))
      .filter((path) => path.includes(".github"));
  const repo = await newRepo({ config: null });
  const shared = await newFallback("label: robot\nverfy: x\n");
  await testbed.idle();

  // A failure is not taken for "no config", by which the label would mean nothing.
  let tries = 0;
  testbed.github.intercept(({ path }, next) =>
    decodeURIComponent(path).endsWith("/.github/contents/.github/coppice.yml") && tries++ === 0
      ? Response.json({ message: "Server Error" }, { status: 502 })
      : next(),
  );
  const issue = await repo.labelIssue("Add a greeting", { label: "robot" });
  expect(await issue.reply()).toMatch(
    /takes that of maintainer\/\.github\.\nmaintainer\/\.github:\.github\/coppice\.yml:2: `verfy`/,
  );
  expect(tries).toBe(2);

  await shared.push({ ".github/coppice.yml": null, "coppice.yaml": Buffer.from(OWNER_CONFIG, "utf16le") });
  await issue.unlabel("robot");
  await testbed.idle();
  const relabelled = exchanges.length;
  await issue.label("robot");
  const turn = await issue.turn();
  expect(turn.prompt).toContain("- `echo café`");
  const again = getRequestsSince(relabelled).filter((path) =>
    path.endsWith("/.github/contents/coppice.yaml"),
  );
  expect(again.length, "readings for the label and the run together").toBeLessThan(2);

  // Advice names the fallback's file, since a new file would replace all of it.
  const inherited = "`maintainer/.github:coppice.yaml`";
  await turn.does("mkdir -p .github/workflows && touch .github/workflows/ci.yml");
  expect(await issue.reply()).toContain(`change that key in ${inherited} on the default branch`);
  expect(await issue.ask("/verify")).toContain(`out of ${inherited}.`);

  await repo.push({ ".github/coppice.yml": "together: { enabled: false }\n", ".github/coppice.yaml": "" });
  await testbed.idle();
  const pushed = exchanges.length;
  const second = await repo.labelIssue("Add a farewell");
  expect(await second.reply()).toContain(".github/coppice.yml and .github/coppice.yaml exist side by side");
  expect(getRequestsSince(pushed)).toEqual([
    expect.stringContaining(`${repo.name}/contents/.github/coppice.yml`),
  ]);
});
