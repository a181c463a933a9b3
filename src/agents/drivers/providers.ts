import type { Api } from "../../config/schema/harnesses.ts";
import type { DriverTurn, ModelAccess } from "../contract.ts";
import type { Account } from "../model-proxy/account.ts";

/** For each API: the provider's name in OpenCode and Pi, the path that its base URL ends with, and the default model. */
export const PROVIDERS: Record<Api, { name: string; path: string; model: string }> = {
  anthropic: { name: "anthropic", path: "/v1", model: "claude-sonnet-4-6" },
  openai: { name: "openai", path: "/v1", model: "gpt-5.5" },
  gemini: { name: "google", path: "/v1beta", model: "gemini-2.5-pro" },
};

export function getModelApi(model: string): Api | undefined {
  if (/^(anthropic\/|claude-)/.test(model)) return "anthropic";
  if (/^(openai\/|gpt-)/.test(model)) return "openai";
  return /^(google\/|gemini-)/.test(model) ? "gemini" : undefined;
}

/** The models that only their makers serve, unlike `gpt-oss-120b` or `gemma-3`. */
export const isMakersModel = (id: string) => /^(claude-|gemini-|gpt-(?!oss)|o\d|codex-)/.test(id);

/**
 * The name that an account's server gets. In OpenCode and Pi, `openai/gpt-5.5` means OpenAI's `gpt-5.5`, but on other
 * servers such a prefix is part of the name.
 */
export function getModelId({ api, server }: Pick<Account, "api" | "server">, model: string): string {
  const prefix = `${PROVIDERS[api].name}/`;
  if (!model.startsWith(prefix)) return model;
  const id = model.slice(prefix.length);
  const namesProvider =
    server === "provider" || id.startsWith(prefix) || (server === "relay" && isMakersModel(id));
  return namesProvider ? id : model;
}

/** The provider and the model that OpenCode and Pi are told of. They know no models of Coppice's own provider. */
export function getProvider({ api, chatCompletions }: ModelAccess, id = PROVIDERS[api].model) {
  return { name: chatCompletions ? "coppice" : PROVIDERS[api].name, path: PROVIDERS[api].path, id };
}

/** The model as `provider/id`. */
export function getQualifiedModel({ access, model }: DriverTurn): string | undefined {
  if (!access) return model;
  const { name, id } = getProvider(access, model);
  return `${name}/${id}`;
}

/** The most tokens of one reply. Servers refuse a request whose prompt and reply together could exceed the context. */
export const getMaxReplyTokens = (context: number) => Math.min(32_000, Math.floor(context / 4));
