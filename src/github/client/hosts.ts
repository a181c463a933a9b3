// github.com and a tenant of ghe.com have their API on a host of its own. Enterprise Server has it under /api/v3.

const CLOUD = /^(github\.com|[\w-]+\.ghe\.com)$/;

export function toApiUrl(website: string): string {
  const { origin, hostname } = new URL(website);
  const host = hostname.replace(/^(www|api)\./, "");
  return CLOUD.test(host) ? `https://api.${host}` : `${origin}/api/v3`;
}

export function toWebsiteUrl(apiUrl: string): string {
  const { origin, hostname } = new URL(apiUrl);
  const host = hostname.replace(/^api\./, "");
  return CLOUD.test(host) ? `https://${host}` : origin;
}

/** A link to an issue adds a line to that timeline, unless it goes through this host. Only github.com has one. */
export const toQuietLink = (url: string) =>
  url.replace(/^https:\/\/github\.com\//, "https://redirect.github.com/");
