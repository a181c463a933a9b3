import type { Context } from "hono";
import type { Logger } from "pino";
import type { KnownRepository } from "../engine/records/known-repositories.ts";
import type { Engine } from "../engine/engine.ts";
import type { GitHub } from "../github/client/client.ts";
import type { SignIn } from "../github/app/sign-in.ts";
import type { HarnessNames } from "../threads/model/inputs.ts";
import { HttpError } from "./base-app.ts";

export interface DashboardDeps {
  engine: Engine;
  github: GitHub;
  /** Absent without the App's client id and secret. */
  signIn?: SignIn;
  /** The URL of GitHub's website. */
  website: string;
  publicUrl?: string;
  harnessNames(this: void): Promise<HarnessNames>;
  /** What no page may show. */
  secrets(this: void): Promise<string[]>;
  log: Logger;
}

export interface Viewer {
  /** Absent for the operator. */
  login?: string;
  /** The value of the session's cookie. */
  secret: string;
  /** Protects against forged requests. Every form must carry it. */
  formToken: string;
  /** The ids of the repositories that a person can write to. The operator sees all. */
  writable?: number[];
}

export interface DashboardEnv {
  Bindings: DashboardDeps;
  Variables: { viewer: Viewer };
}

export type RequestContext = Context<DashboardEnv>;

/** The same for what is hidden and for what does not exist, so that it reveals nothing. */
export const notFound = () =>
  new HttpError(404, "Not found", "There is no such page, or you cannot write to its repository.");

const canSee = ({ writable }: Viewer, { id }: KnownRepository) => writable?.includes(id) ?? true;

export async function readVisibleRepositories(c: RequestContext): Promise<KnownRepository[]> {
  return (await c.env.engine.knownRepositories.all()).filter((repository) =>
    canSee(c.var.viewer, repository),
  );
}

/** The repository that the path names. */
export async function requireRepository(c: RequestContext): Promise<KnownRepository> {
  const repository = await c.env.engine.knownRepositories.get(Number(c.req.param("repo")));
  if (!repository || !canSee(c.var.viewer, repository)) throw notFound();
  return repository;
}

/** Whether the page that asks for a refresh has this `data-version` of a part already. */
export const hasVersion = (c: RequestContext, version: string) =>
  c.req.header("coppice-versions")?.split(" ").includes(version) ?? false;

export const threadPath = (repo: number, thread: string) => `/threads/${repo}/${thread}`;
