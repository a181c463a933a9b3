// A small GitHub, and a job that carries out the queue's steps on it. Every decision is made by the real rules.
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { decideRepository, parseRepository } from "../../src/threads/repository/decide.ts";
import { getEntry, getHead, hasEnded } from "../../src/threads/repository/landings.ts";
import * as merging from "../../src/threads/repository/queue/judge-merge.ts";
import { judgePull } from "../../src/threads/repository/queue/judge-pull.ts";
import { judgeReadiness } from "../../src/threads/repository/queue/judge-readiness.ts";
import { nextStep } from "../../src/threads/repository/queue/next-step.ts";
import { judgeSearch, planRound, putAside, toChange } from "../../src/threads/repository/queue/plan-round.ts";

const config = repositorySchema.parse({ land: { auto: "approved" } });
const base = "main";

class Crash extends Error {}

/** A commit of the base is the list of all that it holds, and so is its tree. */
export class World {
  now = 1000;
  document;
  pulls = [];
  tip = "start";
  /** Each verified sequence of trees, by the tip that it began on. */
  passed = [];
  notices = [];
  checks = [];
  merges = [];
  steps = 0;
  /** The time of the next try of the queue's job. */
  due = Infinity;
  /** Called between any two things that the job does. It may change the world, or return true for a crash. */
  meanwhile = () => false;

  constructor(rules = {}) {
    this.rules = { methods: ["merge"], ...rules };
  }

  get queue() {
    return this.document?.queues[0];
  }

  pull = (number) => this.pulls[number - 1];

  /** `failsWith` is a PR's number, or its own. PRs with `changelog` conflict in a way that needs no agent. */
  open({ isThread = true, ...traits } = {}) {
    const number = this.pulls.length + 1;
    const thread = isThread ? { stack: {}, queue: [], runs: [], publishing: {}, checks: {} } : undefined;
    const pull = {
      number,
      head: `${number}.0`,
      forkedAt: this.tip,
      state: "open",
      ci: "passed",
      thread,
      ...traits,
    };
    this.pulls.push(pull);
    return pull;
  }

  dispatch(event) {
    const decided = decideRepository(this.document, { ...event, installation: 1 }, ++this.now);
    this.document = decided?.document ?? this.document;
    for (const { effect } of decided?.effects ?? []) {
      if (effect.type === "notice") this.notices.push(effect);
      if (effect.type === "together-check") this.checks.push(effect.check.kind);
      if (effect.type === "land") this.due = this.now;
    }
  }

  /** With `top`, the others join only because it needs them. */
  ask(pulls, { isApproval = false, top, ...more } = {}) {
    const numbers = pulls.map(({ number }) => number);
    const entries = pulls.map(({ number, head, parent }) => ({
      number,
      head,
      base: this.#getBase(this.pull(number)),
      joinedAt: this.now,
      needs: parent && this.pull(parent).state !== "merged" ? [parent] : [],
      isOnlyNeeded: top && number !== top.number,
      command: isApproval ? undefined : "/land",
      despite: [],
      state: { is: "ready" },
      lookedAt: 0,
      ...more,
    }));
    if (isApproval) Object.assign(pulls[0], { approved: pulls[0].head, approvedAt: this.now });
    const id = `request${this.now}`;
    const replyTo = { number: numbers.at(-1) };
    const request = { id, by: "maintainer", replyTo, issue: 1, pulls: numbers, isApproval, said: [] };
    this.dispatch({ type: "landing-asked", base, tip: this.tip, request, entries, asked: { at: this.now } });
    return id;
  }

  stop() {
    const stop = { id: `stop${this.now}`, by: "maintainer", issue: 1, replyTo: { number: 1 } };
    this.dispatch({ type: "landing-stop-asked", base, asked: { at: this.now }, stop });
  }

  notify = ({ number }) => this.dispatch({ type: "landing-news", pulls: [number] });

  pushToBase() {
    this.tip += ` push${++this.now}`;
    this.due = this.now;
  }

  /** Runs the job each time that it is due, until the clock has moved on by `time`. */
  run(time) {
    const end = this.now + time;
    while (this.queue && this.due <= end) {
      this.now = Math.max(this.now, this.due);
      this.due = Infinity;
      try {
        this.due = Math.min(this.#try(), this.due);
      } catch (error) {
        if (!(error instanceof Crash)) throw error;
        this.due = this.now + 1000;
      }
    }
    this.now = Math.max(this.now, end);
  }

  #try() {
    this.document = parseRepository(JSON.stringify(this.document));
    const startedAt = this.now;
    this.#noteTip();
    while (this.queue) {
      if (++this.steps > 20_000) throw new Error(`The queue does not end: ${JSON.stringify(this.queue)}`);
      const step = nextStep(this.queue, { now: ++this.now, startedAt, restoredAt: 0 });
      if (step.type === "wait") return step.until;
      this.#take(this.queue, step);
    }
    return Infinity;
  }

  #pause() {
    if (this.meanwhile()) throw new Crash();
  }

  #change(change) {
    this.#pause();
    this.dispatch({ type: "queue-changed", base, change });
  }

  #set = (entry, change) => this.#change({ kind: "entries", changes: [toChange(entry, change)] });

  #noteTip() {
    const { tip } = this;
    if (!this.queue || tip === this.queue.tip) return false;
    this.#change({ kind: "base-seen", tip });
    return true;
  }

  #getBase = ({ parent, isRetargeted }) => (parent && !isRetargeted ? `branch${parent}` : base);
  #holds = (tip, number) => tip.split(" ").includes(`#${number}`);
  #add = (tip, pull) => [tip, ...(pull.members ?? [pull.number]).map((number) => `#${number}`)].join(" ");

  /** With `differs`, GitHub's own merge gives another tree than the one that was verified. */
  #merged = (tip, pull) => `${this.#add(tip, pull)}${pull.differs ? " other" : ""}`;

  #isShownMerged = (pull) => pull.state === "merged" && this.now >= pull.mergedAt + (pull.lag ?? 0);

  #settles(tip, pull) {
    const members = (pull.members ?? [pull.number]).map(this.pull);
    const isNew = (other) => this.#holds(tip, other.number) && !this.#holds(pull.forkedAt, other.number);
    const conflicts =
      members.some((one) => one.changelog) && this.pulls.some((one) => one.changelog && isNew(one));
    return conflicts ? [{ path: "CHANGELOG.md", how: "both" }] : [];
  }

  fails = (tip) => this.pulls.find((one) => this.#holds(tip, one.number) && this.#holds(tip, one.failsWith));

  #take(queue, step) {
    switch (step.type) {
      case "look":
        return this.#set(step.entry, { ...this.#look(queue, step.entry), lookedAt: this.now });
      case "confirm": {
        const pull = this.pull(step.entry.number);
        const commit = step.entry.state.commit ?? (this.#isShownMerged(pull) ? pull.mergeCommit : undefined);
        const facts = { now: this.now, reply: commit && { commit }, tip: this.tip, tree: commit };
        return this.#change(merging.judgeConfirmation(queue, step.entry, facts));
      }
      case "start-round":
        return (
          this.#noteTip() ||
          this.#change({ kind: "round-started", pulls: step.entries.map((one) => one.number) })
        );
      case "verify":
        return this.#verify(queue, step);
      case "open-integration": {
        const { branch, members } = step.integration;
        const traits = {
          isThread: false,
          branch,
          members: members.map(({ number }) => number),
          forkedAt: queue.tip,
        };
        const { number, head } = this.pulls.find((one) => one.branch === branch) ?? this.open(traits);
        return this.#change({ kind: "integration-opened", pull: { number, head } });
      }
      case "close-integration":
        for (const pull of this.pulls)
          if (pull.branch === step.integration.branch && pull.state === "open") pull.state = "closed";
        return this.#change({ kind: "integration-closed" });
      case "merge":
        return this.#merge(queue, step);
      default: {
        const result = { tip: step.merges.to, passed: !this.fails(step.merges.to), log: "" };
        return this.#change({ kind: "base-checked", result });
      }
    }
  }

  #look(queue, entry) {
    const { now, rules } = this;
    const real = this.pull(entry.number);
    const state = real.state === "merged" && !this.#isShownMerged(real) ? "open" : real.state;
    const pull = { ...real, state, base: this.#getBase(real), branch: `branch${real.number}`, draft: false };
    const own = judgePull(queue, entry, pull, { now, restoredAt: 0 });
    if (own) return { state: own };
    const check = { name: "ci", state: real.ci, startedAt: now, onBase: [] };
    const outside = entry.needs.filter((one) => !getEntry(queue, one) || hasEnded(getEntry(queue, one)));
    return judgeReadiness(queue, entry, {
      now,
      config,
      rules,
      pull,
      checks: { compared: [check], all: [check], required: [] },
      shown: { decision: null },
      reviews: real.approved ? [{ state: "APPROVED", commit: real.approved }] : [],
      absent: outside.filter((one) => this.pull(one).state !== "merged"),
      alreadyLanded: outside.filter((one) => this.pull(one).state === "merged"),
    });
  }

  #verify(queue, { round, entries }) {
    const proof = {
      passing: [],
      failing: [],
      held: [],
      conflicts: [],
      baseFails: Boolean(this.fails(round.firstTip)),
    };
    const steps = [];
    let tree = round.firstTip;
    for (const entry of proof.baseFails ? [] : entries) {
      const [name, pull] = [String(entry.number), this.pull(entry.number)];
      const next = this.#add(tree, pull);
      if (entry.needs.some((one) => !proof.passing.includes(String(one)))) continue;
      if (this.fails(next)) {
        proof.failing.push({ names: [name], leftOut: name, log: "It fails." });
        continue;
      }
      steps.push({ entry, number: entry.number, tree: next, settled: this.#settles(tree, pull) });
      proof.passing.push(name);
      tree = next;
    }
    const { now, rules } = this;
    const faults = judgeSearch(queue, entries, { proof, purged: new Map() }, now);
    if (faults.length > 0) return this.#change({ kind: "entries", changes: faults });
    const { asOne, aside } = planRound(queue, { now, config, rules, steps, changeWorkflows: [] });
    if (aside.length > 0) return this.#change({ kind: "entries", changes: aside });
    this.passed.push(tree);
    return this.#change({ kind: "round-passed", id: round.id, tree, asOne, steps });
  }

  #merge(queue, step) {
    const { entry, round } = step;
    const { number } = entry;
    const pull = this.pull(number);
    const trial = { tree: this.#merged(queue.tip, pull), settled: this.#settles(queue.tip, pull) };
    const plan = merging.planMerge(queue, step, { trial });
    if (this.#noteTip()) return undefined;
    if (plan.do === "give-up") return this.#change(plan.change);
    if (plan.do !== "send") {
      if (plan.do === "retarget") pull.isRetargeted = true;
      else if (pull.head === getHead(entry)) this.#update(pull, entry, queue.tip);
      const wait = { on: "coppice", text: "GitHub", until: this.now + 250 };
      return this.#change({ kind: "entries", changes: [putAside(entry, wait, this.now)], acted: true });
    }
    this.#change({ kind: "sending", round: round.id, number, since: this.now });
    const sent = this.queue && getEntry(this.queue, number);
    if (sent?.state.is !== "merging") return undefined;
    const isRefused = pull.state !== "open" || pull.head !== getHead(entry) || pull.refusals-- > 0;
    if (isRefused) return this.#change(merging.judgeRefusal(queue, sent, "Not now.", this.now));
    this.merges.push({
      pull,
      onto: this.tip,
      expected: queue.tip,
      settled: trial.settled,
      at: this.now,
    });
    this.land(pull);
    return this.#set(entry, { state: { ...sent.state, commit: pull.mergeCommit } });
  }

  #update(pull, entry, tip) {
    const { thread, head } = pull;
    pull.head = `${head}+`;
    pull.forkedAt = tip;
    if (this.rules.voidsApprovals && entry.lookedAt > pull.approvedAt) pull.wasVoided = true;
    thread.stack.cleanMerges = { from: [...(thread.stack.cleanMerges?.from ?? []), head], to: pull.head };
  }

  land(pull) {
    this.tip = this.#merged(this.tip, pull);
    for (const one of [pull, ...(pull.members ?? []).map(this.pull)])
      Object.assign(one, { state: "merged", mergeCommit: this.tip, mergedAt: this.now });
  }
}
