import { cut } from "../../text/cut.ts";
import type { Child, Entry } from "../../threads/model/transcript.ts";
import type { Job } from "../job.ts";

const FLUSH_EVERY = 500;
const MOST_PENDING = 2000;
const MOST_CHILDREN = 200;
/** The thread's document keeps this many, and the transcript the rest. */
const CHILDREN_KEPT = 10;
/** A run shows its first activity soon, and later ones ever more rarely. */
const SHOW_EVERY = { first: 2000, last: 120_000 };

function shortened(entry: Exclude<Entry, { type: "child" }>): Entry {
  if (entry.type === "tool") return { ...entry, detail: cut(entry.detail, 2000, "start") };
  if (entry.type === "tool-result") return { ...entry, text: cut(entry.text, 2000, "end") };
  return { ...entry, text: cut(entry.text, entry.type === "message" ? 20_000 : 4000, "start") };
}

/** Writes a run's transcript, and has the status comments show its latest activity. */
export class Recorder {
  private pending: Entry[] = [];
  private readonly known = new Map<string, { child: Child; since: number }>();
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
    if (entry.type === "child") this.noteChild(entry);
    else this.pending.push(shortened(entry));
    this.unshown = true;
  }

  /** The harness's own sub-agents, as they were last seen. */
  get children(): Child[] | undefined {
    if (this.known.size === 0) return undefined;
    return [...this.known.values()].slice(0, CHILDREN_KEPT).map(({ child }) => child);
  }

  async close(): Promise<void> {
    for (const { child } of this.known.values())
      if (child.status === "running") this.noteChild({ id: child.id, status: "stopped" });
    clearInterval(this.timer);
    this.unshown = false;
    this.flush();
    await this.writing;
  }

  /** Each entry of a sub-agent says all that is known of it. */
  private noteChild({ id, status, name, model }: Child): void {
    if (!this.known.has(id) && this.known.size >= MOST_CHILDREN) return;
    const { child: before, since = Date.now() } = this.known.get(id) ?? {};
    const child = {
      id: cut(id, 200, "start"),
      status,
      name: name?.slice(0, 100) ?? before?.name,
      model: model?.slice(0, 100) ?? before?.model,
      time: status === "running" ? undefined : (before?.time ?? Date.now() - since),
    };
    this.known.set(id, { child, since });
    this.pending.push({ type: "child", ...child });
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
