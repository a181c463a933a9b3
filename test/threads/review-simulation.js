import { getThread } from "../../src/threads/model/state.ts";
import { findReview } from "../../src/threads/review/rules.ts";
import { config } from "./inputs.js";
import { Simulation } from "./simulation.js";

/** A repository with `review: true`. It also plays the jobs of reviews, and CI has always ended. */
export class ReviewSimulation extends Simulation {
  config = { ...config, review: true };
  /** The threads for whose PR people were asked. */
  asked = new Set();

  apply(given) {
    const input = { ...given };
    if (input.issueContext) input.issueContext = { ...input.issueContext, config: this.config };
    if (input.config) input.config = this.config;
    const thread = getThread(this.issue, input.thread);
    if (input.type === "triaged" && thread.pull?.untriaged && !thread.firstReview) this.asked.add(thread.id);
    super.apply(input);
  }

  perform(key, ending = "done") {
    const { type, id, pull, thread: threadId } = this.outbox.get(key);
    super.perform(key, ending);
    const thread = getThread(this.issue, threadId);
    if (type === "ci" && thread.pushed) {
      const harnessNames = ["first", "second"];
      this.apply({ type: "checks-ended", thread: thread.id, head: thread.pushed, harnessNames });
    }
    if (type === "ask-people" && thread.pull?.state === "open")
      this.apply({ type: "triaged", thread: thread.id });
    if (type === "review" && findReview(this.issue, id)) {
      const answer = { summary: "So.", findings: [] };
      const isAnswered = ending === "done";
      this.apply({ type: isAnswered ? "review-answered" : "review-failed", id, pull, answer, reason: "No." });
    }
    if (type === "post-review") {
      const findings = ending === "done" ? { supportingText: "Wrong." } : undefined;
      this.apply({ type: "review-posted", id, findings });
    }
  }
}
