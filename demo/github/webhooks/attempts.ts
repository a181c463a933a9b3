import { z } from "zod";

/** One try at delivering a webhook, as the App can look it up afterwards. */
export interface Attempt {
  id: bigint;
  guid: string;
  event: string;
  action: string | null;
  installationId: number | null;
  repositoryId: number | null;
  redelivery: boolean;
  url: string | undefined;
  headers: Record<string, string>;
  body: string;
  startedAt: number;
  endedAt: number;
  /** The receiver's HTTP status, or why there is none. */
  outcome: number | "timed out" | "failed to connect to host" | "TLS handshake failed";
}

const MAX_ATTEMPTS = 5000;
const RETENTION_MS = 3 * 24 * 3_600_000;

const withId = z.object({ id: z.number() }).optional();
const subject = z.object({ action: z.string().optional(), installation: withId, repository: withId });

export function parseSubject(payload: unknown) {
  const { data } = subject.safeParse(payload);
  return {
    action: data?.action ?? null,
    installationId: data?.installation?.id ?? null,
    repositoryId: data?.repository?.id ?? null,
  };
}

export function createAttempts() {
  const attempts: Attempt[] = [];
  // Odd and above 2^53, so an id that passed through a JavaScript number finds nothing.
  let lastId = 3_800_000_000_000_000_001n;
  return {
    add(attempt: Omit<Attempt, "id">) {
      attempts.push({ ...attempt, id: (lastId += 2n) });
      if (attempts.length > MAX_ATTEMPTS) attempts.shift();
    },
    newestFirst: () => attempts.filter(({ endedAt }) => endedAt > Date.now() - RETENTION_MS).reverse(),
  };
}
