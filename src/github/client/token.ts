import { setTimeout as sleep } from "node:timers/promises";
import { getHeader, getHttpStatus, isRefusal } from "../errors.ts";

/** Some of GitHub's servers may not know a token until it is this old. */
const NEW_FOR_MS = 10_000;
const FIRST_DELAY_MS = 10;
const MAX_DELAY_MS = 1000;
/** How often a refusal that may be GitHub's true answer is asked again. */
const CONFIRMATIONS = 2;

/** Its status makes the caller take another token, and is not one that means "there is no such thing". */
class UnknownTokenError extends Error {
  readonly status = 401;
}

/** Whether a request was refused only because GitHub lags. It is judged by the token's state when it was sent. */
type LagTest = (refusal: unknown, whenSent: { isNew: boolean; hadWorked: boolean }) => Promise<boolean>;

/**
 * A token that GitHub has just issued. For some seconds it can get 401, 403 or 404, so a refused request is sent again
 * with the same token. A refused write has had no effect, so that is safe for writes too.
 */
export class Token {
  private readonly newUntil: number;
  /** A token serves either the API, or git and LFS, so this speaks of the same servers each time. */
  private hasWorked = false;

  constructor(
    readonly value: string,
    private readonly permissions: Record<string, string | undefined> = {},
    newForMs = NEW_FOR_MS,
  ) {
    this.newUntil = Date.now() + newForMs;
  }

  /** For a request that GitHub has no reason to refuse, such as git's. It is repeated as long as the token is new. */
  insist<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    // A 401 for a token that has worked may mean that it is revoked. Taking another one too early does no harm.
    const mayBeRevoked = (refusal: unknown) => this.hasWorked && getHttpStatus(refusal) === 401;
    return this.repeat(send, async (refusal, { isNew }) => isNew && !mayBeRevoked(refusal));
  }

  /** Like `insist`, but a refusal that lasts is blamed on the token. */
  prove<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    return this.insist(send).catch((cause: unknown) => {
      if (!isRefusal(cause)) throw cause;
      throw new UnknownTokenError("GitHub refuses a token that it has issued.", { cause });
    });
  }

  /**
   * For a request to which 403 or 404 can be the answer. That is believed only once the token has worked, and then
   * costs some milliseconds. `proof` is a request that GitHub has no reason to refuse.
   */
  ask<Reply>(
    send: () => Promise<Reply>,
    proof: () => Promise<unknown>,
    isRefused: (reply: Reply) => boolean,
  ) {
    const isLag: LagTest = async (refusal, { isNew, hadWorked }) => {
      if (hadWorked) return isNew && this.shouldHaveAccess(refusal);
      if (!isNew && getHttpStatus(refusal) === 401) return false;
      if (!this.hasWorked) await this.prove(proof);
      return true;
    };
    return this.repeat(send, isLag, isRefused);
  }

  private async repeat<Reply>(
    send: () => Promise<Reply>,
    isLag: LagTest,
    isRefused = (_reply: Reply) => false,
  ) {
    let confirmations = 0;
    for (let tries = 0; ; tries++) {
      const whenSent = { isNew: Date.now() < this.newUntil, hadWorked: this.hasWorked };
      const sent = send();
      const refusal = await sent.then(isRefused, (error: unknown) => isRefusal(error) && error);
      if (!refusal) {
        const reply = await sent;
        this.hasWorked = true;
        return reply;
      }
      // That one server has accepted the token does not show that all of them know it.
      const isDoubted =
        (await isLag(refusal, whenSent)) || (whenSent.isNew && confirmations++ < CONFIRMATIONS);
      if (!isDoubted) return sent;
      await sleep(Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 3 ** tries));
    }
  }

  /** A token's permissions can lag behind the token. The header lists sets of permissions, any of which is enough. */
  private shouldHaveAccess(error: unknown): boolean {
    if (!(error instanceof Error && error.message.includes("not accessible by integration"))) return false;
    const isHeld = (permission: string) => {
      const [name = "", level = "write"] = permission.trim().split("=");
      return this.permissions[name] === level || this.permissions[name] === "write";
    };
    const sets = getHeader(error, "x-accepted-github-permissions")?.split(";") ?? [];
    return sets.some((set) => set.split(",").every(isHeld));
  }
}

/** The current token of a repository or an installation. */
export interface TokenSource {
  get(this: void): Promise<Token>;
  drop(this: void): void;
}

/** Tries once more with another token if the current one has expired. */
export async function withToken<Reply>(
  tokens: TokenSource,
  send: (token: Token) => Promise<Reply>,
): Promise<Reply> {
  const token = await tokens.get();
  return send(token).catch(async (error: unknown) => {
    if (getHttpStatus(error) !== 401) throw error;
    // Requests that were refused together share the next token.
    if ((await tokens.get()) === token) tokens.drop();
    return send(await tokens.get());
  });
}
