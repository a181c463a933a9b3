import { EFFECTS } from "../../src/effects.ts";
import { effectKey } from "../../src/engine/queue/policy.ts";
import { groupIntoBatches, toMembers } from "../../src/threads/repository/batch.ts";
import { nextBatchStep } from "../../src/threads/repository/batches/next-step.ts";
import * as plans from "../../src/threads/repository/batches/publishing.ts";
import { getReportWait } from "../../src/threads/repository/batches/reports.ts";
import * as statuses from "../../src/threads/repository/batches/statuses.ts";
import * as withdrawal from "../../src/threads/repository/batches/withdrawal.ts";
import { decideRepository, planBatchRefresh } from "../../src/threads/repository/decide.ts";
import { listLiveProofs } from "../../src/threads/repository/proofs.ts";
import { config } from "./inputs.js";

export const isPendingKind = (kind) => kind === "joined" || kind === "pending";

/** A commit is a name that ends in what it does. A tree is the sorted names of its commits. */
const toTree = (commits) => commits.toSorted().join();
const count = (commits, flaw) => commits.filter((commit) => commit.endsWith(flaw)).length;
const conflicts = (commits) => count(commits, "conflicts") > 1;
const fails = (commits) => count(commits, "clashes") > 1 || count(commits, "fails") > 0;

/** Keeps each PR, oldest first, that neither conflicts nor fails with those before it. */
export function judge(base, members) {
  const found = { passing: [], failing: [], held: [], unverified: [], conflicts: [], overlaps: [], runs: 1 };
  const commits = [...base];
  const findKept = (flaw) => members.find(({ head }) => commits.includes(head) && head.endsWith(flaw));
  for (const { number, head } of members) {
    const name = String(number);
    if (conflicts([...commits, head]))
      found.held.push({ name, why: "conflict", by: String(findKept("conflicts")?.number ?? "base") });
    else if (fails([...commits, head])) {
      const other = head.endsWith("clashes") && findKept("clashes");
      found.failing.push({ names: other ? [String(other.number), name] : [name], leftOut: name, log: "" });
    } else {
      found.passing.push(name);
      commits.push(head);
    }
  }
  return { ...found, tree: toTree(commits) };
}

/**
 * One repository's batch rules, with GitHub, git and the jobs played. A job is a generator that yields wherever other
 * things can happen between its reading and its writing.
 */
export class BatchSimulation {
  document;
  now = 1000;
  base = ["start"];
  pulls = [];
  outbox = new Map();
  running = new Map();
  /** The trees that have passed a whole run. */
  passed = new Set();
  /** What GitHub shows, by head. */
  checks = new Map();
  writes = { checks: 0, statuses: 0, reports: 0 };
  #commits = 0;

  constructor({ isRequired }) {
    this.isRequired = isRequired;
  }

  get open() {
    const copy = ({ issue, ...pull }) => ({ ...pull, issue: { ...issue } });
    return this.pulls.filter(({ state }) => state === "open").map(copy);
  }

  get members() {
    return groupIntoBatches(this.open, config).get("main") ?? [];
  }

  /** Reads the open PRs from GitHub, and stores the list. */
  fetchOpen() {
    this.stored = this.open;
    return this.open;
  }

  add(requests) {
    for (const request of requests)
      this.outbox.set(effectKey(EFFECTS, request.effect), { at: 0, ...request });
  }

  dispatch(event) {
    const decision = decideRepository(this.document, { ...event, installation: 1 }, this.now);
    this.document = decision?.document ?? this.document;
    this.add(decision?.effects ?? []);
  }

  /** Something that a person does on GitHub. `which` picks a PR. */
  act(action, which = 0, flaw = "fine") {
    const commit = `${++this.#commits} ${flaw}`;
    const among = this.pulls.filter(({ state }) => state === (action === "reopen" ? "closed" : "open"));
    const pull = among[which % among.length];
    if (action === "open") {
      const number = this.pulls.length + 1;
      const issue = { key: { number }, config, addedToBatch: [{ pull: number, byLabel: true, at: 0 }] };
      const rest = { branch: `branch-${number}`, base: "main", labels: ["together"], state: "open", issue };
      this.pulls.push({ number, head: commit, ...rest });
    } else if (action === "push to base") this.base = [...this.base, `${this.#commits} fine`];
    else if (!pull) return;
    else if (action === "push") pull.head = commit;
    else if (action === "toggle label") pull.labels = pull.labels.length > 0 ? [] : ["together"];
    else if (action === "close") pull.state = "closed";
    else if (action === "reopen") {
      pull.state = "open";
      const { kind, head } = pull.issue.batchStatus ?? {};
      if (kind === "passes") this.dispatch({ type: "green-reopened", pull: { number: pull.number, head } });
    } else if (!conflicts([...this.base, pull.head]) && !fails([...this.base, pull.head])) {
      pull.state = "merged";
      this.base = [...this.base, pull.head];
    }
    this.add(planBatchRefresh(1, this.now));
  }

  /** Takes one step of one job that is due. False if there is none. */
  step(which = 0, isAllowed = () => true) {
    const due = [...this.outbox].filter(([, { at }]) => at <= this.now).map(([key]) => key);
    const keys = [...new Set([...this.running.keys(), ...due])].filter(isAllowed);
    const key = keys[which % keys.length];
    if (!key) return false;
    if (!this.running.has(key)) {
      const { effect } = this.outbox.get(key);
      this.outbox.delete(key);
      this.running.set(key, { effect, job: this[effect.type](effect) });
    }
    const { effect, job } = this.running.get(key);
    const { done, value: wait } = job.next();
    if (done) this.running.delete(key);
    if (done && wait !== undefined && !this.outbox.has(key)) this.add([{ effect, at: this.now + wait }]);
    return true;
  }

  /** Every job starts again from what is stored. */
  crash() {
    for (const [key, { effect }] of this.running) if (!this.outbox.has(key)) this.add([{ effect }]);
    this.running.clear();
  }

  /** Runs the allowed jobs, and moves the clock, until none is left. */
  drain(isAllowed = () => true) {
    for (let steps = 0; steps < 2000; steps++) {
      if (this.step(0, isAllowed)) continue;
      const times = [...this.outbox].filter(([key]) => isAllowed(key)).map(([, { at }]) => at);
      if (times.length === 0) return;
      this.now = Math.min(...times);
    }
    throw new Error("The jobs never end.");
  }

  *"together-check"({ check }) {
    yield;
    const shown = this.checks.get(check.head);
    if (check.kind === "ended" && !isPendingKind(shown?.kind)) return;
    if (shown?.kind === check.kind && shown.fingerprint === check.fingerprint) return;
    if (check.kind === "passes" && ![...this.passed].some((tree) => tree.split(",").includes(check.head)))
      throw new Error(`${check.head} is green, and was in no run that passed.`);
    this.checks.set(check.head, check);
    this.writes.checks++;
  }

  record(publications) {
    for (const { pull, status } of publications) {
      const { issue } = this.pulls[pull.number - 1];
      if (issue.batchStatus?.head === status.head && issue.batchStatus.fingerprint === status.fingerprint)
        continue;
      issue.batchStatus = status;
      this.writes.statuses++;
    }
  }

  isCurrent(proof, open) {
    const { all } = withdrawal.findProvedPulls(proof, open, config);
    return this.passed.has(toTree([...this.base, ...all.map(({ head }) => head)]));
  }

  *"outdated-on-worker"() {
    let wait;
    const { document, isRequired } = this;
    if (listLiveProofs(document).length === 0) return undefined;
    const open = this.stored;
    yield;
    const gone = plans.listGoneHeads({ document, open });
    if (gone.length > 0) this.dispatch({ type: "heads-seen", members: [], gone });
    for (const proof of listLiveProofs(document)) {
      const { green } = withdrawal.findProvedPulls(proof, open, config);
      if (green.length === 0 || this.isCurrent(proof, open)) continue;
      yield;
      wait = withdrawal.getGraceLeft(proof, { isRequired }, this.now) || undefined;
      this.dispatch({ type: "proof-outdated", proof, withdraw: wait ? undefined : green });
    }
    return wait;
  }

  *outdated() {
    const { document } = this;
    yield;
    const seen = { document, open: this.fetchOpen() };
    yield;
    if (listLiveProofs(this.document).some((proof) => withdrawal.hasOpenPull(proof, seen.open)))
      this.add([{ effect: { type: "outdated-on-worker", installation: 1 } }]);
    yield;
    const members = seen.open.some((pull) => plans.mayHaveJoined(seen, pull))
      ? plans.listMembers(seen, config)
      : [];
    this.dispatch({ type: "heads-seen", members, gone: plans.listGoneHeads(seen) });
  }

  *batches() {
    const seen = { document: this.document, open: this.fetchOpen() };
    const { members: pulls } = this;
    yield;
    const exclusions = plans.planExclusions(seen, config, this.now);
    this.dispatch({ type: "pulls-excluded", checks: exclusions.map(({ check }) => check) });
    this.record(exclusions);
    this.dispatch({ type: "members-seen", members: plans.listMembers(seen, config) });
    if (pulls.length === 0) this.dispatch({ type: "search-saved", base: "main" });
    const wait = pulls.length > 0 ? yield* this.advance(pulls, seen.open) : undefined;
    if (wait === undefined)
      this.dispatch({ type: "batches-verified", bases: pulls.length > 0 ? ["main"] : [] });
    return wait;
  }

  *advance(pulls, open) {
    const base = { branch: "main", commit: this.base.join() };
    const current = {
      base,
      members: toMembers(pulls),
      method: { kind: "ci", names: [] },
      maxRuns: 9,
      askedAt: 0,
    };
    const inputDigest = JSON.stringify(current);
    const step = nextBatchStep(this.document, { base: "main", pulls, inputDigest }, this.now);
    if (step.type === "rest") return undefined;
    if (step.type === "report") return step.wait || this.report();

    const input = step.running?.input ?? current;
    const found = judge(input.base.commit.split(","), input.members);
    const hunks = new Map();
    if (step.type === "start") {
      const early = statuses.listEarlyConflicts(input, { ...found, unverified: found.passing }, open);
      const rows = early.map((conflict) => statuses.buildEarlyStatus(input, conflict, hunks));
      const verdicts = plans.planVerdicts({ document: this.document, open }, rows, config);
      this.dispatch({ type: "conflicts-found", checks: verdicts.map(({ check }) => check) });
      this.record(verdicts);
      this.dispatch({ type: "search-saved", base: "main", running: { id: "search", input } });
    }
    yield;
    this.passed.add(found.tree);
    const rows = statuses.buildStatuses(
      input,
      { proof: found, hunks, purged: new Map(), settled: new Map() },
      config,
    );
    if (getReportWait(this.document, this.now) > 0) this.dispatch({ type: "report-put-off", base: "main" });
    else this.report();
    const seen = { document: this.document, open: this.fetchOpen() };
    const proof = { ...plans.toProof(input, rows, found.tree), verifyMethod: "" };
    const isCurrent = proof.pulls.length === 0 || this.isCurrent(proof, seen.open);
    const verdicts = plans.planVerdicts(seen, rows, config);
    yield;
    const listGreen = () =>
      this.document.heads.filter(({ state }) => state === "green").map(({ head }) => head);
    const before = listGreen();
    this.dispatch({ type: "batch-searched", proof, isCurrent, checks: verdicts.map(({ check }) => check) });
    if (!isCurrent && listGreen().some((head) => !before.includes(head)))
      throw new Error("A tree that is out of date has turned a check green.");
    yield;
    this.record(verdicts);
    this.dispatch({
      type: "search-saved",
      base: "main",
      published: isCurrent ? JSON.stringify(input) : undefined,
    });
    return isCurrent && JSON.stringify(input) === inputDigest && this.document.reportsDue.length === 0
      ? undefined
      : 0;
  }

  report() {
    this.writes.reports++;
    this.dispatch({ type: "report-written", base: "main" });
  }
}
