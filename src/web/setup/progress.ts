import { createHash } from "node:crypto";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { z } from "zod";
import { newSecret } from "../../engine/records/vault.ts";
import { errorMessage, tryOrUndefined } from "../../text/errors.ts";
import { HttpError, matchesSecret } from "../base-app.ts";
import { type SetupForm, setupFormSchema } from "./manifest.ts";

export const SETUP_LIFETIME_MS = 24 * 3600_000;
const MAX_ATTEMPTS = 20;

const progressSchema = z.object({
  /** The hash of the cookie of the browser that the setup belongs to. */
  browser: z.string(),
  formToken: z.string(),
  until: z.number(),
  /** Someone may go back in the browser, and finish an earlier one. One of another browser has no `state`. */
  attempts: z.array(z.object({ state: z.string().optional(), form: setupFormSchema })),
});
type Progress = z.output<typeof progressSchema>;
export type Attempt = Progress["attempts"][number];

const hash = (cookie: string) => createHash("sha256").update(cookie).digest("hex");

/**
 * Who sets Coppice up, and what they took to GitHub. It is kept in a file, because GitHub gives an App's secrets only
 * to the browser that comes back from the registration, and Coppice may have restarted by then.
 */
export class SetupProgress {
  #progress?: Progress;
  #hasNewAttempt = false;

  constructor(private readonly file: string) {
    this.#progress = tryOrUndefined(() => progressSchema.parse(JSON.parse(readFileSync(file, "utf8"))));
  }

  /** The last attempt from before this start, until there is a new one. */
  get interrupted(): Attempt | undefined {
    return this.#hasNewAttempt ? undefined : this.#progress?.attempts.at(-1);
  }

  get formToken(): string {
    return this.#progress?.formToken ?? newSecret();
  }

  belongsTo(cookie: string | undefined): boolean {
    const { browser, until = 0 } = this.#progress ?? {};
    return cookie !== undefined && Date.now() < until && matchesSecret(hash(cookie), browser);
  }

  /** Gives the setup to the browser that has `cookie`, and returns its new one. No other can finish what it began. */
  claim(cookie: string | undefined): string {
    const [isSame, fresh] = [this.belongsTo(cookie), newSecret()];
    const attempts = this.#progress?.attempts ?? [];
    this.#save({
      browser: hash(fresh),
      formToken: isSame ? this.formToken : newSecret(),
      until: Date.now() + SETUP_LIFETIME_MS,
      attempts: isSame ? attempts : attempts.map(({ form }) => ({ form })),
    });
    return fresh;
  }

  /** Returns the `state` that GitHub sends back. */
  addAttempt(form: SetupForm): string {
    if (!this.#progress) throw new Error("No browser has claimed the setup.");
    const state = newSecret();
    const attempts = [...this.#progress.attempts, { state, form }].slice(-MAX_ATTEMPTS);
    this.#save({ ...this.#progress, attempts });
    this.#hasNewAttempt = true;
    return state;
  }

  findAttempt(state: string): SetupForm | undefined {
    return this.#progress?.attempts.find((attempt) => matchesSecret(state, attempt.state))?.form;
  }

  removeFile(): void {
    rmSync(this.file, { force: true });
  }

  #save(progress: Progress): void {
    try {
      writeFileSync(`${this.file}.new`, JSON.stringify(progress), { mode: 0o600, flush: true });
      renameSync(`${this.file}.new`, this.file);
    } catch (error) {
      const advice = `${errorMessage(error)}. The App's secrets go into that folder too. Fix that, and reload this page.`;
      throw new HttpError(500, "Coppice cannot write to its data folder", advice);
    }
    this.#progress = progress;
  }
}
