import type { AccountEntry, Api } from "../../config/schema/harnesses.ts";
import type { ModelAccess, SignIn } from "../contract.ts";
import { anthropic } from "./apis/anthropic.ts";
import type { ModelApi } from "./apis/api.ts";
import { gemini } from "./apis/gemini.ts";
import { openai } from "./apis/openai.ts";
import { VERTEX_MODELS } from "./vertex.ts";

export const MODEL_APIS: Record<Api, ModelApi> = { anthropic, openai, gemini };

/** Where Claude Code reads the token of a Claude subscription. */
export const TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN";
/** Where Anthropic's SDK reads a gateway's token. */
export const BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN";

export interface Credential {
  headers: Record<string, string>;
  secret: string;
}

export const isValidSecret = (secret: string) => /^[ -~]+$/.test(secret);

export const toBearerCredential = (secret: string): Credential => ({
  secret,
  headers: { authorization: `Bearer ${secret}` },
});

/** A sign-in that a retry cannot fix. `expired` says why, for the log. */
export interface ExpiredLogin {
  expired: string;
}

const ROUTES = {
  anthropic: "/v1/messages",
  openai: "/responses",
  gemini: "/v1beta/models",
  "chat-completions": "/chat/completions",
  vertex: VERTEX_MODELS,
};

/** For messages: how the path that follows an account's `url` begins. */
export const getRoute = ({ api, protocol }: Account) => ROUTES[protocol ?? api];

/** A sign-in that the proxy holds. */
export interface Account extends SignIn {
  kind: ModelAccess["kind"];
  api: Api;
  protocol?: AccountEntry["protocol"];
  url: string;
  /** A `relay` takes a key at the address in the provider's usual variable, and so likely serves that provider's models. */
  server: "provider" | "relay" | "other";
  /** The name of the setting for `url`, for messages. */
  urlSetting: string;
  refusalAdvice: string;
  /** Given a `refused` credential, returns a newer one if it can. If it rejects, a retry may help. */
  getCredential(refused?: Credential): Promise<Credential | ExpiredLogin>;
}
