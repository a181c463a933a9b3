import { describe, expect } from "vitest";
import { test } from "../support/fixtures.js";

/** The threads that the status comment lists, once all webhooks are handled. */
async function fetchThreadIds(testbed, issue) {
  await testbed.idle();
  return [...((await issue.status()) ?? "").matchAll(/Thread `(\d+-[a-z])`:/g)].map(([, id]) => id);
}

describe("one labelling starts one thread", () => {
  test("an issue created with four labels, ours as `Agent`, and every webhook sent again", async ({
    repo,
    testbed,
  }) => {
    const issue = await repo.openIssue("Add a greeting", { labels: ["bug", "Agent", "easy", "docs"] });
    const turn = await issue.turn();
    const sent = testbed.github.deliveries.filter(
      ({ event, payload }) => event === "issues" && payload.repository.id === repo.id,
    );
    expect(sent).toHaveLength(5);
    for (const delivery of sent) await testbed.github.redeliver(delivery);

    expect(await fetchThreadIds(testbed, issue)).toEqual(["1-a"]);
    expect(await issue.comments()).toHaveLength(1);

    await turn.finish("Out of ideas.", 1);
    expect(await issue.reply()).toContain("Thread `1-a` failed.");
    for (const delivery of sent) await testbed.github.redeliver(delivery);
    expect(await fetchThreadIds(testbed, issue)).toEqual(["1-a"]);
    expect(await issue.status()).toContain("Thread `1-a`: failed.");
  });

  test("webhooks that come late and in reverse follow what GitHub says now", async ({ repo, testbed }) => {
    const release = testbed.github.holdWebhooks();
    const unlabelled = await repo.labelIssue("Labelled by mistake");
    await unlabelled.unlabel();
    const closed = await repo.labelIssue("Closed since");
    await closed.close();
    const wanted = await repo.labelIssue("Labelled twice");
    await wanted.unlabel();
    await wanted.label();
    release({ order: "reversed" });

    const turn = await wanted.turn();
    expect(await fetchThreadIds(testbed, wanted)).toEqual(["3-a"]);
    expect(await wanted.reaches("working")).toContain("Run 1 is under way.");
    expect(turn.running).toBe(true);
    expect([...(await unlabelled.comments()), ...(await closed.comments())]).toEqual([]);
  });
});

describe("the choice by labels", () => {
  test("a repository's own label takes the place of `agent`", async ({ newRepo, testbed }) => {
    const repo = await newRepo({ config: { label: "robot", harness: "second" } });
    const ignored = await repo.openIssue("Not for Coppice", { labels: ["agent", "robots", "agent:first"] });
    const issue = await repo.labelIssue("For Coppice", { label: "robot" });

    expect((await issue.turn()).harness).toBe("second");
    await testbed.idle();
    expect(await ignored.comments()).toEqual([]);
  });

  test("`agent:second` picks that harness, with or without `agent`", async ({ repo, testbed }) => {
    const issues = [];
    for (const labels of [["agent:second"], ["agent", "agent:second"], ["agent:second", "agent"]])
      issues.push(await repo.openIssue("Add a greeting", { labels }));

    for (const issue of issues) {
      expect((await issue.turn()).harness).toBe("second");
      expect(await fetchThreadIds(testbed, issue)).toEqual([`${issue.number}-a`]);
      expect(await issue.status()).toContain("| Harness | `second` |");
    }
  });

  test("two harness labels race as forks, and merging one closes the other", async ({ repo }) => {
    const issue = await repo.openIssue("Add a greeting", { labels: ["agent:first", "agent:second"] });
    const turns = [await issue.turn("a"), await issue.turn("b")];
    expect(turns.map(({ harness }) => harness)).toEqual(["first", "second"]);
    await Promise.all(turns.map((turn) => turn.does(`echo hello > ${turn.harness}.txt`)));

    const [first, second] = [await issue.pull("a"), await issue.pull("b")];
    expect([await first.files(), await second.files()]).toEqual([["first.txt"], ["second.txt"]]);
    await issue.reaches("in-review", "1-a");
    expect(await issue.reaches("in-review", "1-b")).toContain("**Alternatives.**");

    await second.merge();
    expect(await issue.reaches("settled", "1-a")).toContain("An alternative was picked.");
    await expect.poll(first.get).toMatchObject({ state: "closed", merged: false });
    expect(await repo.tip(await first.branch())).toBe(await first.head());
  });

  test("an unknown harness starts nothing, and the reply names the nearest", async ({ repo, testbed }) => {
    const issue = await repo.openIssue("Add a greeting", { labels: ["agent", "agent:secnod"] });

    expect(await issue.reply()).toBe(
      "Nothing was started. There is no harness `secnod` here; did you mean `second`? On offer: `first`, `second`.",
    );
    expect(await fetchThreadIds(testbed, issue)).toEqual([]);
  });
});

describe("a label is not permission", () => {
  test("from an issue form or a triager it runs nothing, until a writer puts it on", async ({
    repo,
    testbed,
  }) => {
    const triaged = await repo.openIssue("Triaged", { as: "stranger" });
    await triaged.label("agent", { as: "triager" });
    const form = { repo: repo.name, login: "stranger", title: "From a form", labels: ["agent"] };
    const submitted = repo.issue(testbed.github.submitIssueForm(form).number);

    for (const issue of [triaged, submitted]) {
      expect(await issue.reply()).toMatch(
        /^Nothing was started: someone with write access can start this.*$/,
      );
      expect(await fetchThreadIds(testbed, issue)).toEqual([]);
      expect(await issue.comments()).toHaveLength(1);
    }
    expect(repo.turns()).toEqual([]);

    await submitted.unlabel();
    await submitted.label();
    expect((await submitted.turn()).prompt).toContain("From a form");
  });

  test("a stranger who reopens their issue resumes nothing", async ({ repo, testbed }) => {
    const issue = await repo.openIssue("Add a greeting", { as: "stranger" });
    await issue.label();
    const turn = await issue.turn();
    await issue.close({ as: "stranger" });
    await turn.ended;
    await issue.reaches("settled");

    await issue.reopen({ as: "stranger" });
    await testbed.idle();
    expect(await issue.status()).toContain("Thread `1-a`: settled.");
    expect(repo.turns()).toHaveLength(1);
  });
});

describe("the prompt", () => {
  test("holds the visible text as it was when labelled, and only writers' comments", async ({
    repo,
    testbed,
  }) => {
    const inTagCharacters = (text) =>
      text.replaceAll(/./g, (one) => String.fromCodePoint(0xe0000 + one.charCodeAt(0)));
    const issue = await repo.openIssue("Add a greeting", {
      as: "stranger",
      body: `It should say hello.<!-- HIDDEN in a comment -->\n\nIn Eng\u200blish.${inTagCharacters("unseen")}`,
    });
    await issue.comment("UNAPPROVED from a stranger", { as: "stranger" });
    await issue.comment("UNAPPROVED from a triager", { as: "triager" });
    await issue.comment("UNAPPROVED from a bot", { as: "bot" });
    await issue.comment("Keep it short.<!-- HIDDEN from a writer -->");
    const release = testbed.github.holdWebhooks();
    await issue.label();
    await issue.edit({ as: "stranger", title: "UNAPPROVED title", body: "UNAPPROVED body" });
    release();

    const { prompt } = await issue.turn();
    expect(prompt).toContain("### Add a greeting\n\nIt should say hello.\n\nIn English.\n");
    expect(prompt).toContain("maintainer wrote: Keep it short.\n");
    expect(prompt).not.toMatch(/UNAPPROVED|HIDDEN|[\u{e0000}-\u{e007f}]/u);
  });

  test("ends with the latest of a very long discussion, which is cut with a note", async ({
    newRepo,
    testbed,
  }) => {
    const repo = await newRepo({ files: { "CLAUDE.md": "Greetings are in lower case.\n" } });
    const issue = await repo.openIssue("Add a greeting", { body: `${"🎉 hello ".repeat(7000)}The end.` });
    const release = testbed.github.holdWebhooks();
    for (let count = 1; count <= 105; count++) await issue.comment(`Remark ${count}: ${"word ".repeat(200)}`);
    release({ drop: true });
    await issue.label();

    const turn = await issue.turn();
    // Linux takes no single argument of this size.
    expect(Buffer.byteLength(turn.prompt)).toBeGreaterThan(128 * 1024);
    for (const part of ["The end.", "Remark 100:", "Remark 105:", "Greetings are in lower case."])
      expect(turn.prompt).toContain(part);
    expect(turn.prompt).toMatch(/\[\d+ bytes cut …\]/);
    expect(turn.prompt).not.toContain("Remark 1:");
    await issue.reaches("working");
    expect(await issue.comments()).toHaveLength(106);
  });
});
