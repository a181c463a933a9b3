import type { Outcome } from "../../merge/contract.ts";
import type { Landing } from "../../threads/repositories.ts";
import { STOPS, waiting } from "../../threads/wording/landing.ts";
import { proverOf, trialsOf, Waiting } from "../batches/trials.ts";
import { type RepositoryJob, Stuck } from "../job.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Site } from "../site.ts";
import type { Rules } from "../upstream.ts";

const LONGEST_WAIT = 7 * 24 * 3600_000;
/** Webhooks wake a landing at once. Without them it looks ever more rarely. */
const POLL = { least: 2000, most: 10 * 60_000 };
const MOST_SAID = 10;

/** One try at a landing. Whatever is changed in `landing` lasts only once it is saved. */
export class Course {
  constructor(
    readonly site: Site<RepositoryJob>,
    readonly rules: Rules,
    readonly landing: Landing,
  ) {}

  /** Throws when someone has asked to stop, so call it before anything that cannot be taken back. */
  async save(say?: string): Promise<void> {
    const { job } = this.site;
    await job.dispatch({ type: "landing-moved", landing: this.landing, say });
    const by = job.document?.landings.find(({ id }) => id === this.landing.id)?.stoppedBy;
    if (by) throw new Stuck(STOPS.asked(by));
  }

  /** Ends this try. What it waits for is said once. */
  async wait(what: string[]): Promise<never> {
    const { said, startedAt } = this.landing;
    const waited = (await this.site.job.engine.now()) - startedAt;
    if (waited > LONGEST_WAIT) throw new Stuck(STOPS.tooLong);
    const news = what.filter((reason) => !said.includes(reason));
    if (news.length > 0 && said.length < MOST_SAID) {
      said.push(...news);
      await this.save(waiting(what));
    }
    throw new Waiting(Math.min(POLL.most, Math.max(POLL.least, waited / 5)));
  }

  /** A tree that has passed is not run again. One that has failed is, since someone has asked. */
  async verify(commit: string): Promise<Outcome & { tree: string }> {
    const { site, rules, landing } = this;
    const prover = await proverOf(site, rules, landing.base);
    const tree = await site.mirror.tree(commit);
    const cache = outcomesOf(site.job, prover, Infinity);
    const trial = trialsOf(site, {
      journal: `landing-${landing.id}`,
      prover,
      base: landing.tip,
      config: rules.config,
    });
    const names = landing.pulls.map(({ number }) => String(number));
    const outcome = (await cache.get(tree)) ?? (await trial({ commit, tree, names, repeat: false }));
    if (outcome.passed) await cache.set(tree, outcome);
    return { ...outcome, tree };
  }
}
