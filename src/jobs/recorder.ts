import { cut } from "../threads/text/cut.ts";
import type { Entry } from "../threads/transcript.ts";
import type { Job } from "./job.ts";

const FLUSH_EVERY = 500;
const MOST_PENDING = 2000;
/** A run shows its first activity soon, and later ones ever more rarely. */
const SHOW_EVERY = { first: 2000, last: 120_000 };

function shortened(entry: Entry): Entry {
  if (entry.type === "tool") return { ...entry, detail: cut(entry.detail, 2000, "start") };
  if (entry.type === "tool-result") return { ...entry, text: cut(entry.text, 2000, "end") };
  return { ...entry, text: cut(entry.text, entry.type === "message" ? 20_000 : 4000, "start") };
}

/** Writes a run's transcript, and has the status comments show its latest activity. */
export class Recorder {
  private pending: Entry[] = [];
  private unshown = false;
  private showEvery = SHOW_EVERY.first;
  private showAt = Date.now() + SHOW_EVERY.first;
  private writing = Promise.resolve();
  private readonly timer = setInterval(() => this.flush(), FLUSH_EVERY);

  constructor(
    private readonly job: Job,
    private readonly run: number,
  ) {}

  add(entry: Entry): void {
    if (this.pending.length >= 2 * MOST_PENDING) this.pending = this.pending.slice(-MOST_PENDING);
    this.pending.push(shortened(entry));
    this.unshown = true;
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    this.unshown = false;
    this.flush();
    await this.writing;
  }

  private flush(): void {
    this.writing = this.writing
      .then(() => this.write())
      .catch((error: unknown) =>
        this.job.services.log.warn({ err: error }, "Could not save part of a transcript"),
      );
  }

  private async write(): Promise<void> {
    const { engine, issue, thread, task } = this.job;
    if (task.lost.aborted) return;
    if (this.pending.length > 0)
      await engine.archive(issue.key, thread.id).append(this.run, this.pending.splice(0));
    if (!this.unshown || Date.now() < this.showAt) return;
    this.unshown = false;
    this.showEvery = Math.min(SHOW_EVERY.last, 2 * this.showEvery);
    this.showAt = Date.now() + this.showEvery;
    for (const number of [issue.key.number, ...(thread.pull ? [thread.pull.number] : [])]) {
      await engine.plan(issue.key, { effect: { type: "status", number } });
    }
  }
}
