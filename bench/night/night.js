import { setTimeout as sleep } from "node:timers/promises";
import { checkChangelog, checkEveryTip, pushToBase } from "../../test/support/base-history.js";
import { planNight } from "./shop.js";

const POLL_MS = 500;
const STALL_MS = 10 * 60_000;

/** Whether a recorded request is one of Coppice's that counts against GitHub's limit on writes. */
export const isWrite = ({ actor, method, path, requestBody }) =>
  actor === "coppice[bot]" &&
  method !== "GET" &&
  !path.endsWith("/access_tokens") &&
  !/^\s*(query|\{)/.test(requestBody?.query ?? "");

/** Many issues that are labelled at once. It plays their agents, a reviewer, and a person who pushes to the base. */
export class Night {
  /** The prompts of the runs after an issue's first. */
  repairs = [];
  /** The lines that the person has pushed. */
  personsLines = [];
  gitPushes = 0;
  merged = 0;
  #approved = new Set();
  #failure;

  /** An agent works for `agentMs`, and prints as it goes. The person pushes after every `pushEvery` approvals and merges. */
  static async begin(testbed, { issues: count, ...pace }) {
    const { issues, files, config } = planNight(count);
    const repo = await testbed.repository({
      config: { ...config, together: {}, land: { auto: "approved" } },
      files,
    });
    const night = Object.assign(new Night(), { testbed, repo, issues, ...pace });
    testbed.github.intercept(({ actor, path }, next) => {
      if (actor === "coppice[bot]" && path.endsWith("/git-receive-pack")) night.gitPushes++;
      return next();
    });
    for (const issue of issues) issue.handle = await repo.labelIssue(issue.title);
    return night;
  }

  /** Plays everyone's part until `isOver`. By default, that is until every issue has landed. */
  async play(isOver = () => this.merged === this.issues.length) {
    for (let moved = Date.now(), seen; !isOver(); await sleep(POLL_MS)) {
      for (const _ of this.repo.untakenTurns())
        this.#playAgent(await this.repo.turn()).catch((error) => (this.#failure = error));
      await this.#review();
      const pushes = Math.floor((this.merged + this.#approved.size) / this.pushEvery);
      if (pushes > this.personsLines.length) await this.#push();
      if (this.#failure) throw this.#failure;

      const state = [this.merged, this.#approved.size, this.repo.turns().length].join();
      if (state !== seen) [seen, moved] = [state, Date.now()];
      if (Date.now() - moved > STALL_MS) throw new Error(`The night has stalled.\n${await this.#describe()}`);
    }
  }

  /** Waits until nothing is left to do, and gives every way in which the end is not as it should be. */
  async inspect() {
    const { repo, issues, testbed } = this;
    for (const { handle } of issues) await handle.reaches("settled");
    const isEmpty = async () => JSON.parse(await this.#readDocument()).queues.length === 0;
    await testbed.until("the landing queue to be empty", isEmpty);
    await testbed.idle();
    const { tips, faults } = await checkEveryTip(repo, "npm ci && node test.js");
    faults.push(...(await checkChangelog(repo, [...issues.map(({ title }) => title), ...this.personsLines])));
    for (const { file, title, handle } of issues) {
      if (!(await repo.file(`features/${file}`))) faults.push(`The base lacks the work of "${title}"`);
      if ((await handle.get()).state !== "closed") faults.push(`"${title}" is still open`);
    }
    const branches = Object.keys(await repo.branches()).filter((name) => name !== "main");
    return { tips, faults: [...faults, ...branches.map((name) => `${name} is left`)] };
  }

  async #playAgent(turn) {
    const issue = this.issues.find(({ handle }) => handle.number === parseInt(turn.thread));
    const isRepair = issue.hasStarted;
    issue.hasStarted = true;
    if (isRepair) this.repairs.push(turn.prompt);
    if (isRepair && !issue.repair) throw new Error(`"${issue.title}" needs no repair:\n${turn.prompt}`);
    const pair = this.issues.filter((other) => other.pair && other.pair === issue.pair);
    const end = Date.now() + this.agentMs;
    for (let step = 1; turn.running && (Date.now() < end || !pair.every((one) => one.hasStarted)); step++) {
      await turn.print(`Step ${step}`);
      await sleep(POLL_MS);
    }
    if (turn.running) await turn.does(isRepair ? issue.repair : issue.work);
  }

  async #review() {
    const pulls = await this.repo.pulls();
    this.merged = pulls.filter((pull) => pull.merged_at).length;
    for (const { number, state, head } of pulls) {
      if (state !== "open" || this.#approved.has(head.sha)) continue;
      this.#approved.add(head.sha);
      await this.repo.pull(number).review({ event: "APPROVE", commit_id: head.sha });
    }
  }

  async #push() {
    const line = `Correct typo ${this.personsLines.length}`;
    await pushToBase(this.repo, line);
    this.personsLines.push(line);
  }

  #readDocument() {
    return this.testbed.withRedis((redis) => redis.hget(`coppice:repository:${this.repo.id}/0`, "json"));
  }

  async #describe() {
    const lines = [await this.#readDocument()];
    for (const { number } of (await this.repo.pulls()).filter(({ state }) => state === "open").slice(-5))
      lines.push(
        `#${number}`,
        await this.repo.pull(number).status(),
        ...(await this.repo.pull(number).comments()).map(({ body }) => body),
      );
    const log = this.testbed.processes.flatMap((one) => one.lines).filter((line) => !line.includes('"info"'));
    return [...lines, ...log.slice(-20)].join("\n");
  }
}
