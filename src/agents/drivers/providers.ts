import type { Api } from "../../config/schema/harnesses.ts";
import type { DriverTurn } from "../contract.ts";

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

/** The model as `provider/id`. */
export const getQualifiedModel = ({ access, model }: DriverTurn) =>
  access ? `${PROVIDERS[access.api].name}/${getModelId(access.api, model)}` : model;

/** The provider's own name for the model. */
export function getModelId(api: Api, model = PROVIDERS[api].model): string {
  const prefix = `${PROVIDERS[api].name}/`;
  return model.startsWith(prefix) ? model.slice(prefix.length) : model;
}
