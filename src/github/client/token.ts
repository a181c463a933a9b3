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

/**
 * A token that GitHub has just issued. For some seconds it can get 401, 403 or 404, so a refused request is sent again
 * with the same token. A refused write has had no effect, so that is safe for writes too.
 */
export class Token {
  private readonly newUntil: number;
  /** By the API. */
  private isAccepted = false;
  /** With the API, git or LFS. */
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
    return this.repeat(send, async (error, isNew) => isNew && !this.mayBeRevoked(error));
  }

  /**
   * For a request to which 403 or 404 can be the answer. That is believed only once the API has accepted the token, and
   * then costs some milliseconds. `prove` is a request that GitHub has no reason to refuse.
   */
  async ask<Reply>(
    send: () => Promise<Reply>,
    prove: () => Promise<unknown>,
    isRefused = (_reply: Reply) => false,
  ): Promise<Reply> {
    const isLag = async (refusal: unknown, isNew: boolean, wasAccepted: boolean) => {
      if (wasAccepted) return isNew && this.shouldHaveAccess(refusal);
      if (!isNew && getHttpStatus(refusal) === 401) return false;
      if (!this.isAccepted) await this.prove(prove);
      return true;
    };
    const reply = await this.repeat(send, isLag, isRefused);
    this.isAccepted = true;
    return reply;
  }

  /** Waits until the API accepts the token. */
  async prove<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    const reply = await this.insist(send).catch((cause: unknown) => {
      if (!isRefusal(cause)) throw cause;
      throw new UnknownTokenError("GitHub refuses a token that it has issued.", { cause });
    });
    this.isAccepted = true;
    return reply;
  }

  private async repeat<Reply>(
    send: () => Promise<Reply>,
    isLag: (refusal: unknown, isNew: boolean, wasAccepted: boolean) => Promise<boolean>,
    isRefused = (_reply: Reply) => false,
  ): Promise<Reply> {
    let confirmations = 0;
    for (let tries = 0; ; tries++) {
      const [isNew, wasAccepted] = [Date.now() < this.newUntil, this.isAccepted];
      const sent = send();
      const refusal = await sent.then(
        (reply) => isRefused(reply),
        (error: unknown) => isRefusal(error) && error,
      );
      if (!refusal) {
        const reply = await sent;
        this.hasWorked = true;
        return reply;
      }
      // That one server has accepted the token does not show that all of them know it.
      const isDoubted =
        (await isLag(refusal, isNew, wasAccepted)) || (isNew && confirmations++ < CONFIRMATIONS);
      if (!isDoubted) return sent;
      await sleep(Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 3 ** tries));
    }
  }

  /** Then another token is the cure, and taking one too early does no harm. */
  private mayBeRevoked(error: unknown): boolean {
    return this.hasWorked && getHttpStatus(error) === 401;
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
