import { join } from "node:path";
import { followThreads } from "../../runner/follow.ts";
import { createRepository, type Maintainer } from "../../runner/maintainer.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { isIdle, type Thread } from "../../runner/status-comment.ts";
import { pushProject } from "../install.ts";
import { INITIALS, MINUTES } from "../scripts/morning.ts";
import { COUPON, CSV, SEED, SEPARATOR, SHIPPING, VAT } from "../scripts/shop.ts";
import { SHOP } from "../shop.ts";
import { claim } from "./claims.ts";

const [COMMAND, ACP] = ["agent:scripted", "agent:scripted-acp"];

export async function createShop({ github, folder }: Demo): Promise<Maintainer> {
  const shop = await createRepository(github, "shop");
  await pushProject(join(folder, "shop"), shop.remote, SHOP);
  return shop;
}

const label = (
  maintainer: Maintainer,
  { trigger: title, body }: { trigger: string; body: string },
  ...labels: string[]
) => maintainer.labelIssue({ title, body }, ...labels);

/** Fills the dashboard with what a maintainer finds after a night, for whoever wants to try it. */
export async function leaveMorningWork(demo: Demo, shop: Maintainer): Promise<void> {
  const { screen, maintainer } = demo;
  screen.heading(
    "11. The maintainer labels more issues, most in a second repository, and leaves the rest to you",
  );
  const issues = [
    await label(shop, VAT, COMMAND),
    await label(shop, SHIPPING, ACP),
    await label(shop, COUPON, ACP),
    await label(shop, SEPARATOR, COMMAND, ACP),
    await label(shop, CSV, COMMAND),
  ];
  await label(maintainer, INITIALS, ACP);
  // It keeps its place on the worker while it waits, so it comes after those that end.
  issues.push(await label(shop, SEED, ACP));
  const isWaiting = (all: Thread[]) => all.length === issues.length + 1 && all.every(isIdle);
  const threads = await followThreads({ ...demo, maintainer: shop }, issues, "the night's work", isWaiting);
  await label(maintainer, MINUTES, COMMAND);

  screen.verbatim("");
  claim(
    demo,
    "A question, a failing test, a dropped test, two alternatives, a ready PR and a request for permission wait in the inbox.",
    threads.map(({ state }) => state),
    ["needs-you", "needs-you", "in-review", "in-review", "in-review", "in-review", "needs-you"],
  );
}
