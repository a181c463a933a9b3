import { PassThrough, type Readable } from "node:stream";
import { Activity } from "./activity.ts";
import type { Guard } from "./caps/guard.ts";
import type { ProcessTree } from "./backend.ts";
import type { Ended, Ending, Launch, Running, Streams } from "./contract.ts";

/** With `sandbox: none`, a process that we cannot find may keep the output open forever. */
const DRAIN_TIMEOUT_MS = 5000;
const SILENCE_CHECK_MS = 250;

/** Enforces a launch's limits, and makes sure that none of its processes is left at the end. */
export function supervise(
  tree: ProcessTree,
  streams: Streams,
  { limits, watch, signal }: Launch,
  guard?: Guard,
): Running {
  let cause: Ending | undefined;
  let exited = false;
  let bytes = 0;

  function end(ending: Ending): void {
    if (exited || cause) return;
    cause = ending;
    tree.kill();
  }
  const stop = () => end({ kind: "stopped" });
  const time = setTimeout(() => end({ kind: "limit", limit: "time" }), limits.time);
  const activity = watch?.activity ?? new Activity();
  activity.record();
  function checkSilence(limit: number): void {
    if (activity.getSilence(watch?.toolLimit) >= limit) end({ kind: "limit", limit: "silence" });
  }
  const silence = limits.silence && setInterval(checkSilence, SILENCE_CHECK_MS, limits.silence);
  guard?.watch({ tree, end, getOutputBytes: () => bytes });

  function relay(source: Readable) {
    const output = new PassThrough();
    source.on("data", (chunk: Buffer) => {
      activity.record();
      const remaining = (limits.output ?? Infinity) - bytes;
      bytes += chunk.length;
      if (chunk.length > remaining) {
        end({ kind: "limit", limit: "output" });
        // Truncated output must not look complete, even if the process has already exited.
        cause ??= { kind: "limit", limit: "output" };
      }
      if (remaining <= 0 || output.destroyed) return;
      if (!output.write(chunk.subarray(0, remaining)) && !exited) source.pause();
    });
    source.on("error", () => source.destroy());
    output.on("drain", () => source.resume()).on("close", () => source.resume());
    const closed = new Promise((resolve) => source.once("close", resolve)).then(() => void output.end());
    return { source, output, closed };
  }
  const stdout = relay(streams.stdout);
  const stderr = relay(streams.stderr);

  // A process is free to exit without reading its input.
  streams.stdin.on("error", () => {});
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();

  async function awaitEnd(): Promise<Ended> {
    const exit = await tree.exit;
    exited = true;
    clearTimeout(time);
    clearInterval(silence);
    signal?.removeEventListener("abort", stop);
    await tree.cleanUp();
    // The kernel may have killed it, or it may have filled the disk, between two checks.
    const capped = await guard?.release();
    cause ??= capped;
    await Promise.all(
      [stdout, stderr].map(async ({ source, closed }) => {
        const giveUp = setTimeout(() => source.destroy(), DRAIN_TIMEOUT_MS);
        source.resume();
        await closed;
        clearTimeout(giveUp);
      }),
    );
    return { ending: cause ?? exit, refusedHosts: tree.refusedHosts() };
  }

  return { stdin: streams.stdin, stdout: stdout.output, stderr: stderr.output, ended: awaitEnd(), stop };
}
