import { decide } from "../../src/commands/shared/decide.ts";
import { EFFECTS } from "../../src/effects.ts";
import { effectKey } from "../../src/engine/queue/policy.ts";
import { activeRun, getNextAction, getThread } from "../../src/threads/model/state.ts";
import { comment, config, KEY, labelled, issueContext } from "./inputs.js";

const RESULTS = {
  done: { kind: "done", summary: "Done." },
  same: { kind: "done", summary: "Nothing to add." },
  empty: { kind: "empty", summary: "No change is right." },
  failed: { kind: "failed", reason: "It broke." },
  limited: { kind: "limited", harness: "first", until: 1e9 },
  moved: { kind: "limited", harness: "first", until: 1e9, fallback: { harness: "second" } },
  overloaded: { kind: "overloaded", cause: "It answered 529." },
  spent: { kind: "over-budget", limit: { scope: "issue", unit: "dollars", amount: 20 } },
  asks: { kind: "done", summary: "I asked." },
  waits: { kind: "interrupted", crashed: false },
  crashed: { kind: "interrupted", crashed: true },
};
export const ENDINGS = Object.keys(RESULTS);

/** One issue's rules, with people and jobs played by whoever calls it. `outbox` holds the effects that are not done. */
export class Simulation {
  issue;
  now = 1000;
  outbox = new Map();
  github = { open: true, labels: [], pulls: [] };
  /** Runs that started while their thread was on hold. */
  runsWhileHeld = 0;
  /** What the checks will show of the next commits. */
  evidence;

  apply(input) {
    const decision = decide(this.issue, input, ++this.now);
    this.issue = decision?.document ?? this.issue;
    for (const { effect } of decision?.effects ?? []) this.outbox.set(effectKey(EFFECTS, effect), effect);
  }

  get observed() {
    return structuredClone({ ...this.github, at: ++this.now });
  }

  thread(index) {
    return this.issue?.threads[index % this.issue.threads.length];
  }

  label(label) {
    this.github.labels = [...new Set([...this.github.labels, label])];
    this.apply(labelled({ label, issueContext: issueContext(this.observed), at: this.now }));
  }

  postNotices() {
    for (const key of this.outbox.keys()) if (key.startsWith("notice/")) this.perform(key);
  }

  /** The writer has read all that Coppice has said. */
  comment(name, text, index) {
    this.postNotices();
    const replyTo = { number: this.thread(index)?.pull?.number ?? KEY.number };
    this.apply(comment(name, text, { issueContext: issueContext(this.observed), replyTo }));
  }

  change(edit, { reopened = false, pull } = {}) {
    edit(this.github);
    this.apply(
      reopened
        ? { type: "reopened", observed: this.observed, by: "maintainer", pull }
        : { type: "observed", observed: this.observed },
    );
  }

  onPull(index, act) {
    const pull = this.github.pulls.find(({ number }) => number === this.thread(index)?.pull?.number);
    if (!pull || pull.state === "merged") return;
    if (act === "reopen")
      return this.change(() => (pull.state = "open"), { reopened: true, pull: pull.number });
    if (pull.state !== "open") return;
    if (act === "push") return this.change(() => (pull.head = `person-${this.now}`));
    if (act === "review") {
      return this.apply({
        type: "changes-requested",
        issueContext: issueContext(this.observed),
        pull: pull.number,
        by: "maintainer",
        review: { text: "No." },
      });
    }
    if (act === "ci")
      return this.apply({
        type: "ci-failed",
        thread: this.thread(index).id,
        head: pull.head,
        supportingText: "Red.",
      });
    this.change(() => (pull.state = act));
  }

  /** Takes one step of the job of an effect, as the real job would. A run takes two: it starts, and it ends. */
  perform(key, ending = "done") {
    const effect = this.outbox.get(key);
    const thread = getThread(this.issue, effect.thread);
    this.outbox.delete(key);
    if (effect.type === "run") this.run(effect, thread, ending);
    if (effect.type === "verify" && getNextAction(thread) === "verify") this.verify(thread, ending);
    if (effect.type === "publish" && getNextAction(thread) === "publish") this.publish(thread);
    if (effect.type === "ask" && thread.questions.queue[0]) {
      this.apply({
        type: "answered",
        thread: thread.id,
        question: thread.questions.queue[0].id,
        answer: "So.",
        failed: false,
      });
    }
    if (effect.type === "notice") this.apply({ type: "posted", notice: effect.id, at: this.now });
    if (effect.type === "wake") {
      this.now = Math.max(this.now, thread.hold?.until ?? 0);
      this.apply({ type: "hold-expired", thread: thread.id });
    }
  }

  run(effect, thread, ending) {
    const run = activeRun(thread);
    if (run) {
      if (ending === "asks") this.apply({ type: "asked", thread: thread.id, question: "Which?" });
      if (ending === "waits") {
        const request = { digest: `${this.now}`, tool: "Bash", detail: "make" };
        this.apply({ type: "permission-asked", thread: thread.id, request });
        this.apply({ type: "permission-overdue", thread: thread.id });
      }
      const result =
        run.stop && ending === "done" ? { kind: "interrupted", crashed: false } : RESULTS[ending];
      const head = ending === "done" ? `agent-${this.now}` : thread.work.head;
      return this.apply({
        type: "run-ended",
        thread: thread.id,
        run: run.number,
        result,
        saved: { work: { head, files: head }, token: "t" },
      });
    }
    const [message] = thread.queue;
    if (!message) return;
    const start = {
      work: thread.work ?? { head: "base", files: "base" },
      pushed: thread.pushed,
      hasPersonsWork: false,
    };
    const agent = message.agent ?? thread.agent;
    const base = { branch: "main", commit: "base" };
    this.apply({
      type: "run-started",
      thread: thread.id,
      message,
      agent,
      before: thread.work,
      start,
      base,
      config,
    });
    if (!activeRun(getThread(this.issue, thread.id))) return;
    this.outbox.set(effectKey(EFFECTS, effect), effect);
    if (thread.hold) this.runsWhileHeld++;
  }

  verify({ id, work, pushed, pull, publishing }, ending) {
    const tip = this.github.pulls.find(({ number }) => number === pull?.number)?.head ?? pushed;
    if (tip !== pushed && ending === "crashed") {
      return this.apply({ type: "diverged", thread: id, ours: work, theirs: tip, conflicts: ["a"] });
    }
    const head = tip === pushed ? work.head : `merge-${this.now}`;
    const steps = [
      { command: "test", result: ending === "failed" ? "failed" : "passed", ending: "", seconds: 1, log: "" },
    ];
    const verdict = { commit: head, tree: head, base: "base", steps, evidence: this.evidence };
    this.apply({
      type: "verified",
      thread: id,
      publishingId: publishing.pending.id,
      verdict,
      config,
      work: { head, files: head },
      pushed: tip,
      hasPersonsWork: false,
    });
  }

  publish({ id, branch, checks, pull, publishing }) {
    const head = checks.verdict.commit;
    this.apply({ type: "pushed", thread: id, branch, commit: head });
    const number = pull?.number ?? 100 + this.github.pulls.length;
    this.github.pulls = [
      ...this.github.pulls.filter((other) => other.number !== number),
      { number, state: "open", head, base: "main" },
    ];
    if (pull?.state !== "open")
      this.apply({ type: "pull-opened", thread: id, number, head, isDraftByCoppice: false });
    this.apply({ type: "triaged", thread: id });
    this.apply({
      type: "published",
      thread: id,
      publishingId: publishing.pending.id,
      isDraftByCoppice: false,
      diff: { files: 1, added: 1, removed: 0 },
    });
  }
}
