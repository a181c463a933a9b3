import { join } from "node:path";
import { watchForEnd } from "../runner/exit.ts";
import { labelIssues, pick, review } from "./steps/fixes.ts";
import { repair, showClash } from "./steps/repair.ts";
import { installAgent, pushProject } from "./install.ts";
import { land, testMain } from "./steps/landing.ts";
import { askForPlan, fanOut } from "./steps/plan.ts";
import { withScratch } from "../runner/scratch.ts";
import { Screen } from "../terminal/screen.ts";
import { onStage } from "../runner/run-demo.ts";
import { ENCORE } from "./scripts/dashboard.ts";

const TIME_LIMIT = 5 * 60_000;

export interface Tour {
  /** The file of the `coppice` command. */
  main: string;
  serve?: boolean;
  /** Why the sandbox cannot run on this host. Nothing when it can. */
  whyNoSandbox(this: void): Promise<string | undefined>;
}

/** The plain demo: four issues of a sample project, from their label to their merge. Gives the exit code. */
export async function runTour({ main, serve, whyNoSandbox }: Tour): Promise<number> {
  const began = Date.now();
  const ending = watchForEnd();
  const screen = new Screen();
  const unconfined = await whyNoSandbox();

  screen.heading("Coppice demo: two fixes that clash, a plan for three agents, one verified landing");
  const sandbox = unconfined ? "" : " the sandbox,";
  screen.item(
    "Real:     ",
    `\`coppice start\`, Redis, webhooks, git, worktrees,${sandbox} the tests.`,
    "green",
  );
  screen.item(
    "Stand-ins:",
    "GitHub is a local imitation, the agents play scripts and use no model, and the demo acts as the maintainer. Nothing leaves this machine.",
    "yellow",
  );
  if (unconfined) {
    const why = "The scripted agents are Coppice's own code, so the demo goes on with `sandbox: none`.";
    screen.item("Note:     ", `No sandbox: ${unconfined} ${why}`, "yellow");
  }

  return withScratch(async (folder) => {
    const { harness, release } = await installAgent(join(folder, "agent"));
    const server = {
      concurrency: 3,
      sandbox: unconfined ? "none" : "bubblewrap",
      harnesses: { scripted: harness },
    };
    return onStage({ main, serve, server, folder, screen, ending, timeLimit: TIME_LIMIT }, async (stage) => {
      await pushProject(join(folder, "project"), stage.maintainer.remote);
      const pulls = await labelIssues(stage, release);
      await showClash(stage, pulls);
      release("verdict-shown");
      await repair(stage, pulls);
      const fork = await review(stage, pulls);
      await pick(stage, pulls, fork);
      const planned = await fanOut(stage, await askForPlan(stage), release);
      await land(stage, pulls, fork, planned);
      await testMain(stage);

      screen.heading(`Every check held, in ${Math.round((Date.now() - began) / 1000)} s.`);
      screen.say("Next, try your own agent on a copy of your own repository:");
      screen.verbatim('  coppice demo --repo PATH --task "…" --harness claude');
      for (const { cue: title, body } of serve ? ENCORE : [])
        await stage.maintainer.labelIssue({ title, body }, "agent");
      return true;
    });
  });
}
