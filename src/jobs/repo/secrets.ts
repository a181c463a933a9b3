import { createRedactor } from "../../text/redact.ts";
import { readIncluded } from "./checkout-sources.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/** A text has three base64 forms, depending on its offset. The ends are cut off, since they depend on the bytes around it. */
const toBase64Forms = (secret: string) =>
  [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), Buffer.from(secret)])
      .toString("base64")
      .slice(shift ? 4 : 0, -4),
  );

/** Each secret, keyed by every form in which it may be written. */
export type Secrets = Map<string, { name: string; value: string }>;

export async function fetchSecrets(repo: RepoMirror): Promise<Secrets> {
  const { secrets: included } = await readIncluded(repo);
  const known = [
    ...(await repo.worker.secrets()),
    ...included.map(({ path, value }) => ({ name: path, value })),
    { name: "the App's token", value: await repo.repository.token("git") },
  ];
  return new Map(
    known.flatMap((secret) =>
      [secret.value, ...toBase64Forms(secret.value).filter(({ length }) => length >= 16)].map(
        (form) => [form, secret] as const,
      ),
    ),
  );
}

export const fetchRedactor = async (repo: RepoMirror) => createRedactor((await fetchSecrets(repo)).keys());
