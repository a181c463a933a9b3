import { parseConfig } from "../../../config/read/parse.ts";
import { harnessSchema } from "../../../config/schema/harnesses.ts";
import { serverSchema } from "../../../config/schema/server.ts";
import { editServerFile, withSetting } from "../../../config/write/server-file.ts";
import { ConfigError } from "../../../text/errors.ts";

/** Adds a harness to server.yml, and changes nothing else in it. */
export const addEntry = (path: string, name: string, entry: object) =>
  editServerFile(path, (text) => withEntry(text, path, name, entry));

export function withEntry(text: string, file: string, name: string, entry: object): string {
  if (Object.hasOwn(parseConfig(serverSchema, text, file).harnesses, name))
    throw new ConfigError(
      `${file} already has a harness \`${name}\`. Choose another name with --name, or remove that entry first.`,
    );
  return withSetting(text, file, {
    section: "harnesses",
    name,
    value: entry,
    parsed: harnessSchema.parse(entry),
  });
}
