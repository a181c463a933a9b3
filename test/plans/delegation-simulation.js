import { asAgent, decideChange } from "../../src/commands/shared/changes.ts";
import { getCommand } from "../../src/commands/shared/list.ts";
import { delegateHere } from "../../src/handlers/tools/delegate.ts";
import { wait } from "../../src/handlers/tools/wait.ts";
import { EFFECTS } from "../../src/effects.ts";
import { effectKey } from "../../src/engine/queue/policy.ts";
import { activeRun, getState, getThread } from "../../src/threads/model/state.ts";
import { Simulation } from "../threads/simulation.js";

/** A labelled issue whose agents use the real tools, on a document that is kept in memory. */
export class DelegationSimulation extends Simulation {
  constructor() {
    super();
    this.label("agent");
  }

  thread = (letter) => getThread(this.issue, `12-${letter}`);
  states = () => this.issue.threads.map(getState).join(" ");
  notices = () => [...this.outbox.values()].filter(({ type }) => type === "notice").map(({ body }) => body);

  /** A person comments on the issue. */
  commentAsPerson(line) {
    const [name, ...words] = line.slice(1).split(" ");
    this.comment(name, words.join(" "));
  }

  /** Starts the thread's next run, unless one is under way, and gives it. */
  start(letter) {
    if (!activeRun(this.thread(letter))) this.perform(`run/12-${letter}`);
    return activeRun(this.thread(letter));
  }

  end(letter, ending = "done") {
    this.start(letter);
    this.perform(`run/12-${letter}`, ending);
  }

  save(decision) {
    this.issue = decision?.document ?? this.issue;
    for (const { effect } of decision?.effects ?? []) this.outbox.set(effectKey(EFFECTS, effect), effect);
  }

  buildCaller(letter) {
    this.start(letter);
    const store = {
      read: async () => this.issue,
      apply: async (_key, decide) => this.save(decide(this.issue, ++this.now)),
    };
    const workspace = { snapshot: async () => "base", restore: async () => {} };
    const thread = this.thread(letter);
    const self = { repo: this.issue.key.repo, thread: thread.id };
    return { engine: { store }, claim: {}, workspace, issue: this.issue, thread, self };
  }

  delegate(letter) {
    const caller = this.buildCaller(letter);
    const { agent, delegation } = caller.thread;
    const by = [...(delegation?.by ?? []), caller.self];
    return delegateHere(caller, { task: "Help", title: "Help", agent, delegation: { by } });
  }

  wait(letter, ...others) {
    return wait.call({ threads: others.map((other) => `12-${other}`) }, this.buildCaller(letter));
  }

  /** The agent of a home thread gives a command. */
  commandAsAgent(letter, name, text = "") {
    const actor = { login: "maintainer", writer: true, agent: "1-a" };
    const change = asAgent(getCommand(name), text, actor, ["first"]);
    const { answer, decision } = decideChange(this.issue, `12-${letter}`, change, ++this.now);
    this.save(decision);
    return answer;
  }
}
