import type { Api } from "../../config/schema/harnesses.ts";
import type { ModelAccess, SignIn } from "../contract.ts";
import { anthropic } from "./apis/anthropic.ts";
import type { ModelApi } from "./apis/api.ts";
import { gemini } from "./apis/gemini.ts";
import { openai } from "./apis/openai.ts";

export const MODEL_APIS: Record<Api, ModelApi> = { anthropic, openai, gemini };

/** Where Claude Code reads the token of a Claude subscription. */
export const TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN";

export interface Credential {
  headers: Record<string, string>;
  secret: string;
}

/** A sign-in that no retry will mend. `lapsed` says why, for the log. */
export interface ExpiredLogin {
  expired: string;
}

/** A sign-in that the proxy holds. */
export interface Account extends SignIn {
  kind: ModelAccess["kind"];
  api: Api;
  url: string;
  /** Where the operator sets `url`, for people. */
  urlSetting: string;
  /** A sentence on what to do when the provider refuses it. */
  refusalAdvice: string;
  /** Given one that was refused, it gives a newer one if it can, and else the same. A rejection is worth a retry. */
  getCredential(refused?: Credential): Promise<Credential | ExpiredLogin>;
}

/** The variables by which the provider's own SDK would find the proxy. */
export function buildProxyEnv({ api, kind }: Account, origin: string, token: string): Record<string, string> {
  const { urlVariable, keyVariable, prefix } = MODEL_APIS[api];
  const variable = api === "anthropic" && kind === "subscription" ? TOKEN_VARIABLE : keyVariable;
  return { [urlVariable]: origin + prefix, [variable]: token };
}
