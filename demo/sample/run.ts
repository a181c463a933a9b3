import { join } from "node:path";
import { abortOnSignals } from "../runner/exit.ts";
import { labelIssues, pick, review } from "./steps/fixes.ts";
import { repair, showFailureTogether } from "./steps/repair.ts";
import { installAgent, pushProject } from "./install.ts";
import { land, testMain } from "./steps/landing.ts";
import { askForPlan, runPlan } from "./steps/plan.ts";
import { withScratch } from "../runner/scratch.ts";
import { Screen } from "../terminal/screen.ts";
import { runDemo } from "../runner/run-demo.ts";
import { PROJECT } from "./project.ts";
import { createShop, leaveMorningWork } from "./steps/morning.ts";

const TIME_LIMIT_MS = 10 * 60_000;

export interface SampleDemoOptions {
  /** The file of the `coppice` command. */
  main: string;
  serve?: boolean;
  poll?: boolean;
  /** Why the sandbox cannot run on this host. Undefined when it can. */
  whyNoSandbox(this: void): Promise<string | undefined>;
}

/** The default demo: four issues of a sample project, from label to merge. Returns the exit code. */
export async function runSampleDemo({ whyNoSandbox, ...options }: SampleDemoOptions): Promise<number> {
  const began = Date.now();
  const stop = abortOnSignals();
  const screen = new Screen();
  const unconfined = await whyNoSandbox();

  screen.heading(
    "Coppice demo: proved fixes, two that clash, a shortcut that is caught, a plan, one verified landing",
  );
  const sandbox = unconfined ? "" : " the sandbox,";
  screen.item(
    "Real:     ",
    `\`coppice start\`, Redis, ${options.poll ? "polling with no webhook" : "webhooks"}, git, worktrees,${sandbox} the tests.`,
    "green",
  );
  screen.item(
    "Stand-ins:",
    "GitHub is a local imitation, the agents and their model play scripts at made-up prices, and the demo acts as the maintainer. Nothing leaves this machine.",
    "yellow",
  );
  if (unconfined) {
    const why = "The scripted agents are Coppice's own code, so the demo goes on with `sandbox: none`.";
    screen.item("Note:     ", `No sandbox: ${unconfined} ${why}`, "yellow");
  }

  return withScratch(async (folder) => {
    const { server: agents, env, release, close } = await installAgent(join(folder, "agent"));
    const server = {
      concurrency: 3,
      sandbox: unconfined ? "none" : "bubblewrap",
      ...agents,
    };
    return runDemo(
      { ...options, server, env, folder, screen, stop, timeLimit: TIME_LIMIT_MS },
      async (demo) => {
        await pushProject(join(folder, "project"), demo.maintainer.remote, PROJECT);
        const shop = options.serve && (await createShop(demo));
        const pulls = await labelIssues(demo, release);
        await showFailureTogether(demo, pulls);
        release("verdict-shown");
        await repair(demo, pulls);
        const fork = await review(demo, pulls);
        await pick(demo, pulls, fork);
        const planned = await runPlan(demo, await askForPlan(demo), release);
        await land(demo, pulls, fork, planned);
        await testMain(demo);
        release("tour-ended");
        if (shop) await leaveMorningWork(demo, shop);

        screen.heading(`Every check held, in ${Math.round((Date.now() - began) / 1000)} s.`);
        screen.say("Next, try your own agent on a copy of your own repository:");
        screen.verbatim('  coppice demo --repo PATH --task "…" --harness claude');
        return true;
      },
    ).finally(close);
  });
}
