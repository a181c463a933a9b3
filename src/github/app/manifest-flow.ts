import { z } from "zod";
import { createOctokit } from "../client/requests.ts";

const registeredSchema = z.object({
  id: z.number(),
  html_url: z.url({ protocol: /^https?$/ }),
  pem: z.string(),
  /** An App with no webhook has none. */
  webhook_secret: z.string().nullish(),
  client_id: z.string(),
  client_secret: z.string(),
});

export type CreatedApp = z.output<typeof registeredSchema>;

/** GitHub returns the App's secrets only this once. */
export async function completeManifestFlow(apiUrl: string, code: string): Promise<CreatedApp> {
  const { data } = await createOctokit(apiUrl).rest.apps.createFromManifest({ code });
  return registeredSchema.parse(data);
}
