import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";
import { getSystemEnv } from "../variables.ts";
import { pause } from "./pause.ts";

const CHECK_INTERVAL_MS = 100;
const MEASURE_TIMEOUT_MS = 60_000;
/** The kernel stamps files by a clock that lags by up to a tick. */
const CLOCK_TICK_MS = 20;
const MAX_STEP_BYTES = 256 * 2 ** 20;

/** A launch that can write to the disk. */
interface Writer {
  /** The host's paths. */
  folders: string[];
  started: number;
  /** The host pids from which all its other processes descend. */
  findRootPids(): Promise<string[]>;
  /** Bytes that the host has written for it outside its folders. */
  getOutputBytes(): number;
  end(): void;
}

/** Bytes in the files that have changed since a time. `find` follows no link and opens no file, so the host may run it. */
function measureChangedBytes(folders: string[], since: number): Promise<number> {
  const args = [...folders, "-xdev", "-newerct", `@${since / 1000}`, "-printf", "%k\n"];
  const options = { env: getSystemEnv(), maxBuffer: Infinity, timeout: MEASURE_TIMEOUT_MS };
  return new Promise((resolve) => {
    // The count is used even if `find` met an unreadable folder or timed out.
    execFile("find", args, options, (_, sizes) =>
      resolve(1024 * sizes.split("\n").reduce((sum, size) => sum + Number(size), 0)),
    );
  });
}

/**
 * Keeps the launches on one disk from filling it. When less than `minBytes` is free, it ends the launch that wrote most
 * of the space just lost. If other programs wrote that, it ends none, and looks again at a lower threshold.
 */
export class FreeDiskWatch {
  readonly #writers = new Set<Writer>();
  #timer?: NodeJS.Timeout;
  #blaming?: Promise<void>;
  /** With less free space than this, the launches are measured. */
  #threshold = 0;
  /** The moment from which losses are counted. */
  #baseline = { at: 0, free: 0 };

  constructor(
    private readonly device: number,
    private readonly minBytes: number,
  ) {}

  /** Returns a function to call when the launch's processes are gone. */
  add(writer: Writer): () => void {
    this.#writers.add(writer);
    if (this.#writers.size === 1) {
      this.#restart(this.#free());
      this.#timer = setInterval(() => void this.check(), CHECK_INTERVAL_MS);
    }
    return () => this.#remove(writer);
  }

  #remove(writer: Writer): void {
    this.#writers.delete(writer);
    if (this.#writers.size === 0) clearInterval(this.#timer);
  }

  #free(): number | undefined {
    for (const { folders } of this.#writers) {
      try {
        const { bavail, bsize } = statfsSync(folders[0] ?? "");
        return bavail * bsize;
      } catch {}
    }
    return undefined;
  }

  /** The loss of free space, in bytes, after which the launches are measured again. */
  #step = (free: number) => Math.min(MAX_STEP_BYTES, this.minBytes / 4, free / 2);
  #thresholdBelow = (free: number) => (free >= this.minBytes ? this.minBytes : free - this.#step(free));

  #restart(free = 0): void {
    this.#baseline = { at: Date.now(), free };
    this.#threshold = this.#thresholdBelow(free);
  }

  async check(): Promise<void> {
    if (this.#blaming) return this.#blaming;
    const free = this.#free();
    if (free === undefined) return;
    if (free < this.#threshold)
      return (this.#blaming = this.#blame(free).finally(() => (this.#blaming = undefined)));
    // Only the last step down counts, so that a launch is not blamed for a large build that it made earlier.
    if (free > this.#baseline.free || free >= this.minBytes + this.#step(free))
      this.#baseline = { at: Date.now(), free };
    this.#threshold = Math.max(this.#threshold, this.#thresholdBelow(free));
  }

  /** The launches are paused while they are measured, because a fast one could fill the disk in that time. */
  async #blame(free: number): Promise<void> {
    const { at, free: before } = this.#baseline;
    const bytesToBlame = Math.max(before - free, this.#step(before)) / 2;
    const measured = await Promise.all(
      [...this.#writers].map(async (writer) => {
        const paused = await pause(await writer.findRootPids());
        const since = Math.max(writer.started, at - CLOCK_TICK_MS);
        const bytes =
          writer.getOutputBytes() +
          paused.measureDeletedFiles(this.device) +
          (await measureChangedBytes(writer.folders, since));
        if (bytes < bytesToBlame / 8) paused.resume();
        return { writer, paused, bytes };
      }),
    );
    const [largest] = measured.toSorted((one, other) => other.bytes - one.bytes);
    const blamed = measured.reduce((sum, { bytes }) => sum + bytes, 0) >= bytesToBlame ? largest : undefined;
    this.#restart(this.#free());
    if (blamed) this.#remove(blamed.writer);
    blamed?.writer.end();
    for (const { paused } of measured) paused.resume();
  }
}
