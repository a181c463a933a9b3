import { once } from "node:events";
import { EXIT, abortOnSignals } from "./runner/exit.ts";
import { startGitHub } from "./github/start.ts";
import { withScratch } from "./runner/scratch.ts";

/** Serves the local GitHub until a signal comes. Standard output holds one line, for a program to read. */
export async function serveGitHub(webhookUrl: string): Promise<number> {
  const { signal } = abortOnSignals();
  return withScratch(async (directory) => {
    const github = await startGitHub({ directory, webhookUrl, record: false });
    const { apiUrl, appId, privateKey, webhookSecret, tokens } = github;
    process.stdout.write(`${JSON.stringify({ apiUrl, appId, privateKey, webhookSecret, tokens })}\n`);
    if (!signal.aborted) await once(signal, "abort");
    await github.close();
    return EXIT.fine;
  });
}
