import { repositorySchema } from "../../src/config/schema/repository.ts";
import { getPrerequisites } from "../../src/threads/plans/tasks.ts";
import { activeRun, getState, getThread } from "../../src/threads/model/state.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { comment, KEY, issueContext } from "../threads/inputs.js";
import { Simulation } from "../threads/simulation.js";
import { planBlock } from "../support/agent-tools.js";

export const task = (id, rest) => ({ id, do: `Do ${id}.`, done: "It works.", owns: [`${id}/`], ...rest });
export const PAIR = [task("a"), task("b", { after: ["a"] })];
/** `b` and `c` come after `a`, and `d` after both. */
export const DIAMOND = [
  task("a"),
  task("b", { after: ["a"] }),
  task("c", { after: ["a"] }),
  task("d", { after: ["b", "c"] }),
];

/** A simulation of an issue with a text, sub-issues and settings of its own, whose planners give `answer`. */
export class PlanSimulation extends Simulation {
  said = [];
  answer = planBlock({ tasks: DIAMOND });
  tip = "base";

  constructor({ tasks, body = tasks ? planBlock({ tasks }) : "Split it.", subIssues, plan } = {}) {
    super();
    Object.assign(this, { body, subIssues, config: repositorySchema.parse({ plan }) });
  }

  apply(given) {
    const input = { ...given };
    const thread = getThread(this.issue, input.thread);
    if (input.issueContext) input.issueContext = { ...input.issueContext, config: this.config };
    if (input.config) input.config = this.config;
    if (input.task)
      Object.assign(input, { task: { title: "Split", body: this.body }, subIssues: this.subIssues });
    if (input.type === "run-started") Object.assign(input, this.getStartingPoint(thread));
    if (input.type === "run-ended" && thread.kind === "planner" && input.result.kind === "done") {
      input.result = { kind: "done", summary: this.answer };
      input.options = { harnessNames: ["first", "second"], roles: ["reviewer"] };
    }
    const known = new Set(this.outbox.keys());
    super.apply(input);
    for (const [key, effect] of this.outbox)
      if (effect.type === "notice" && !known.has(key)) this.said.push(effect.body);
  }

  /** Where the job would start it. */
  getStartingPoint(thread) {
    if (thread.work) return {};
    const before = getPrerequisites(this.issue, thread, "all").filter(({ pull }) => pull?.state === "open");
    const stacked = before[0] && {
      parent: before.at(-1).pull.number,
      builtOn: before.map(({ id }) => id),
    };
    return { base: { branch: "main", commit: this.tip }, stacked };
  }

  at = (letter) => getThread(this.issue, `${KEY.number}-${letter}`);
  states = () => this.issue?.threads.map(getState) ?? [];
  status = () => formatStatus(this.issue);

  unlabel(name) {
    this.change((github) => (github.labels = github.labels.filter((other) => other !== name)));
  }

  /** Comments on the issue, and gives the reply. */
  type(line) {
    const [, name, text] = /^\/(\w+) ?(.*)$/s.exec(line);
    const count = this.said.length;
    this.postNotices();
    this.apply(comment(name, text, { issueContext: issueContext(this.observed) }));
    return this.said[count];
  }

  /** One run of the thread, and its delivery. */
  work(letter, { run = "done", verify = "done" } = {}) {
    const { id } = this.at(letter);
    if (!activeRun(this.at(letter))) this.perform(`run/${id}`);
    this.perform(`run/${id}`, run);
    for (const step of ["verify", "publish"])
      if (this.outbox.has(`${step}/${id}`)) this.perform(`${step}/${id}`, verify);
  }

  merge(letter) {
    this.onPull(this.issue.threads.indexOf(this.at(letter)), "merged");
  }
}

export function labelled(options, ...labels) {
  const simulation = new PlanSimulation(options);
  for (const label of labels) simulation.label(label);
  return simulation;
}

export function proposed(options, answer) {
  const simulation = labelled(options, "agent:plan");
  simulation.answer = answer ?? simulation.answer;
  simulation.work("a");
  return simulation;
}
