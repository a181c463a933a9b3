import { formatChanges } from "../../runner/changes.ts";
import { parseEvidence } from "../../runner/evidence.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { withoutMarkup } from "../../terminal/markdown.ts";
import { HIDDEN, SHORTEN } from "../scripts/fixes.ts";
import { claim } from "./claims.ts";

const listLines = (evidence: string) => evidence.split(/\n+/).map(withoutMarkup);

export async function showProof(demo: Demo, pull: number): Promise<void> {
  const { screen, maintainer } = demo;
  const { body, head } = await maintainer.pull(pull);
  const evidence = parseEvidence(body);
  screen.verbatim("");
  screen.say(`The top of PR #${pull}, “${SHORTEN.trigger}”:`);
  screen.quote(evidence);
  screen.verbatim("");
  claim(
    demo,
    "Coppice ran its new test on the old code too, so the PR says what that test proves.",
    listLines(evidence),
    [
      `Proved by tests at ${head.sha.slice(0, 7)}.`,
      '- 1 test fails without this change and passes with it: shorten("Pruning hazel in winter", 12)',
    ],
  );
}

export async function showShortcut(demo: Demo, fork: number, runs: number | undefined): Promise<void> {
  const { screen, maintainer } = demo;
  screen.heading(
    `5. On the way, the agent of PR #${fork} broke a test and skipped it. Coppice sent that back`,
  );
  // A check run stays on its commit, while the description follows the head.
  async function show(commit: string, lead: string) {
    const changes = await maintainer.changes(commit);
    const [check] = await maintainer.checks(commit, "agent");
    const evidence = parseEvidence(check?.output.summary);
    screen.say(lead);
    screen.quote(formatChanges(changes.filter(({ filename }) => filename === HIDDEN.file)));
    const style = check?.conclusion === "success" ? "green" : "yellow";
    screen.item(`PR #${fork}`, `\`coppice / agent\`: ${check?.conclusion}`, style);
    screen.quote(evidence);
    screen.verbatim("");
    return { check, lines: listLines(evidence) };
  }
  const [first = "", second = ""] = (await maintainer.commits(fork)).slice(-2).map(({ sha }) => sha);

  const caught = await show(first, "From the agent's first commit:");
  const together = await maintainer.checks(first, "together");
  claim(
    demo,
    "The test command passed on that commit, and still none of its checks went green.",
    [
      /\| (passed|\*\*failed)/.exec(caught.check?.output.summary ?? "")?.[1],
      caught.check?.conclusion,
      caught.lines[1],
      together.filter(({ conclusion }) => conclusion === "success"),
    ],
    ["passed", "action_required", `- 1 test passed on the base, and no longer runs: ${HIDDEN.name}`, []],
  );

  screen.verbatim("");
  const mended = await show(second, "From its second commit:");
  claim(
    demo,
    "The agent was sent back once, with the test's name. It put the test back, and fixed the code.",
    [runs, mended.check?.output.title, (await maintainer.files(fork)).includes(HIDDEN.file)],
    [2, "Proved by tests", false],
  );
}
