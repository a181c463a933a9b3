import { randomUUID } from "node:crypto";
import type { Context } from "hono";
import { z } from "zod";

export const PROBE_PATH = "/setup/probe";
const HEADER = "coppice-process";
/** Tells this process from any other server. It is no secret. */
const PROCESS = randomUUID();
const TIMEOUT_MS = 5000;

const causeSchema = z.object({ cause: z.object({ code: z.string() }) });

export const answerProbe = (c: Context) => c.body(null, 204, { [HEADER]: PROCESS });

/** Why a request to `address` does not reach this process. Like GitHub's webhooks, it follows no redirect. */
export async function probeAddress(address: string): Promise<string | undefined> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const reply = await fetch(address + PROBE_PATH, { method: "HEAD", redirect: "manual", signal });
    if (reply.headers.get(HEADER) === PROCESS) return undefined;
    return `another server answers there, with status ${reply.status}`;
  } catch (error) {
    const code = causeSchema.safeParse(error).data?.cause.code;
    if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "its name is not found in DNS";
    if (code && /CERT|SSL|TLS|SIGNATURE/.test(code)) return `it has no valid certificate (${code})`;
    return "nothing answers there";
  }
}
