import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { countNotifications, listEdits } from "../support/notifications.js";

// The counts are of all that this Coppice has sent, so it serves no other file.
const test = testWith({ config: { limits: { snapshot: "200ms" } } });
const ISSUES = 10;

test("ten issues that share a file cost a status comment and a PR each, from label to merge", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { together: {}, land: { auto: "approved" }, "pull-requests": { assign: false } },
    files: { "CHANGELOG.md": "# Changes\n", colour: "grey\n" },
  });
  const addLine = ({ number }) => `echo '- Change ${number}' >> CHANGELOG.md`;
  const [red, blue] = [await repo.labelIssue("Be red"), await repo.labelIssue("Be blue")];
  const [redTurn, blueTurn] = [await red.turn(), await blue.turn()];
  await redTurn.sh("echo red > colour");
  await blueTurn.sh("echo blue > colour");
  await red.shows("| Changes the same lines | `colour`, with `2-a` of #2.");
  await redTurn.does(addLine(red));
  await red.pull();
  await blueTurn.does(addLine(blue));
  const issues = [red, blue];
  while (issues.length < ISSUES) issues.push(await repo.labelIssue(`Change ${issues.length}`));
  await Promise.all(issues.slice(2).map(async (issue) => (await issue.turn()).does(addLine(issue))));
  await (await blue.turn()).does("echo purple > colour");
  await blue.shows(/in-review[^]*\| Stacked on \|/);

  const pulls = await Promise.all(issues.map((issue) => issue.pull()));
  for (const pull of pulls) await pull.review({ event: "APPROVE" });
  for (const issue of issues) await issue.shows("settled.** Its pull request was merged.");
  await repo.testbed.idle();

  expect((await repo.file("CHANGELOG.md")).match(/^- Change/gm)).toHaveLength(ISSUES);
  expect(countNotifications(repo)).toEqual({ comment: ISSUES, "pull request": ISSUES });
}, 300_000);

test("a plain PR opens with its status, is assigned to whoever asked, and is never edited", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does("echo hello > greeting.txt", "Thanks, @triager.");
  const pull = await issue.pull();
  expect(await pull.reaches("in-review")).toBe(
    "### Status\n\n**Thread `1-a`: in-review.** Merging this pull request finishes it. Until then, `/agent <text>` asks for changes.\n\n`/help` lists the commands.\n\n",
  );
  await repo.testbed.idle();
  expect(listEdits(repo, pull)).toEqual([]);

  await pull.merge();
  await issue.reaches("settled");
  await repo.testbed.idle();
  expect(listEdits(repo, pull)).toEqual([]);
  expect(countNotifications(repo)).toEqual({ comment: 1, "pull request": 1, assignment: 1 });
});
