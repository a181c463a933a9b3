import { cut, cutMiddle } from "../../text/cut.ts";
import type { SubAgent, TranscriptEntry } from "../../threads/model/transcript.ts";
import type { IssueJob } from "../job.ts";

const FLUSH_INTERVAL_MS = 500;
const MAX_PENDING = 2000;
const MAX_SUB_AGENTS = 200;
/** The thread's document keeps this many, and the transcript the rest. */
const MAX_SUB_AGENTS_IN_DOCUMENT = 10;
/** The interval between status updates triples from `first` to `last`. */
const SHOW_INTERVAL_MS = { first: 2000, last: 300_000 };

function shorten(entry: Exclude<TranscriptEntry, { type: "child" }>): TranscriptEntry {
  if (entry.type === "tool") return { ...entry, detail: cut(entry.detail, 2000, "start") };
  if (entry.type === "tool-result") return { ...entry, text: cut(entry.text, 2000, "end") };
  // A prompt's request is near its end.
  return { ...entry, text: entry.type === "message" ? cutMiddle(entry.text, 20_000) : cut(entry.text, 4000) };
}

/** Writes a run's transcript, and asks for status updates that show its latest activity. */
export class Recorder {
  private pending: TranscriptEntry[] = [];
  private readonly subAgents = new Map<string, { agent: SubAgent; since: number }>();
  private hasNewActivity = false;
  private showInterval = SHOW_INTERVAL_MS.first;
  private showAt = Date.now() + SHOW_INTERVAL_MS.first;
  private writing = Promise.resolve();
  private readonly timer = setInterval(() => this.flush(), FLUSH_INTERVAL_MS);

  constructor(
    private readonly job: IssueJob,
    private readonly run: number,
  ) {}

  add(entry: TranscriptEntry): void {
    if (this.pending.length >= 2 * MAX_PENDING) this.pending = this.pending.slice(-MAX_PENDING);
    if (entry.type === "child") this.noteSubAgent(entry);
    else this.pending.push(shorten(entry));
    this.hasNewActivity = true;
  }

  /** The harness's own sub-agents, as they were last seen. */
  listSubAgents(): SubAgent[] | undefined {
    if (this.subAgents.size === 0) return undefined;
    return [...this.subAgents.values()].slice(0, MAX_SUB_AGENTS_IN_DOCUMENT).map(({ agent }) => agent);
  }

  async close() {
    for (const { agent } of this.subAgents.values())
      if (agent.status === "running") this.noteSubAgent({ id: agent.id, status: "stopped" });
    clearInterval(this.timer);
    this.hasNewActivity = false;
    this.flush();
    await this.writing;
  }

  /** Each transcript entry of a sub-agent repeats everything that is known about it. */
  private noteSubAgent({ id, status, name, model }: SubAgent): void {
    if (!this.subAgents.has(id) && this.subAgents.size >= MAX_SUB_AGENTS) return;
    const { agent: before, since = Date.now() } = this.subAgents.get(id) ?? {};
    const agent = {
      id: cut(id, 200, "start"),
      status,
      name: name?.slice(0, 100) ?? before?.name,
      model: model?.slice(0, 100) ?? before?.model,
      time: status === "running" ? undefined : (before?.time ?? Date.now() - since),
    };
    this.subAgents.set(id, { agent, since });
    this.pending.push({ type: "child", ...agent });
  }

  private flush(): void {
    this.writing = this.writing
      .then(() => this.write())
      .catch((error: unknown) => this.job.log.warn({ err: error }, "Could not save part of a transcript"));
  }

  private async write() {
    const { engine, issue, claim } = this.job;
    if (claim.lost.aborted) return;
    // Cleared before the write, so that an entry which comes during it gets an update of its own.
    const isDue = this.hasNewActivity && Date.now() >= this.showAt;
    if (isDue) this.hasNewActivity = false;
    if (this.pending.length > 0) await this.job.archive.append(this.run, this.pending.splice(0));
    if (!isDue) return;
    this.showInterval = Math.min(SHOW_INTERVAL_MS.last, 3 * this.showInterval);
    this.showAt = Date.now() + this.showInterval;
    await engine.addEffect(issue.key, { effect: { type: "status", number: issue.key.number } });
  }
}
