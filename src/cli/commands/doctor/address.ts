import type { Harness } from "../../../agents/contract.ts";
import { type Account, getRoute, MODEL_APIS } from "../../../agents/model-proxy/account.ts";
import { formatUrl } from "../../../sandbox/network/download.ts";
import { type Finding, reporter } from "./finding.ts";

/** Says where an account's requests go, unless that is the provider and nothing suggests otherwise. It sends nothing. */
export function checkAddress(
  { driver, config }: Harness,
  account: Account,
  { name, label, file }: { name: string; label: string; file: string },
): Finding[] {
  const base = formatUrl(new URL(account.url)).replace(/\/$/, "");
  const route = getRoute(account);
  const { fine, warning } = reporter(name, "address", { url: base + route });
  const text = `${label}Its requests go to ${base}${route}`;

  const { urlVariable } = MODEL_APIS[account.api];
  if (urlVariable in config.env) {
    const fix = `Move it to the worker's environment, or to an account's \`url\` in ${file}.`;
    return [warning(`${text}. The \`${urlVariable}\` in its \`env\` is not used.`, fix)];
  }
  const twice = [route, route.replace(/\/\w+$/, "")].find((start) => start && base.endsWith(start));
  if (!twice) return account.server === "provider" ? [] : [fine(`${text}.`)];
  const mayMeanChat = driver.chatCompletions && account.api === "anthropic";
  const other = mayMeanChat
    ? " For an OpenAI-compatible server, set `protocol: chat-completions` instead."
    : "";
  const fix = `Remove \`${twice}\` from the end of ${account.urlSetting}.${other}`;
  return [warning(`${text}, which has \`${twice}\` twice.`, fix)];
}
