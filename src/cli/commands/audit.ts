import { ConfigError } from "../../text/errors.ts";
import { withRunningServer } from "../with-running-server.ts";
import { printable } from "../terminal.ts";

export interface AuditFlags {
  repo?: string;
  last: string;
  json?: boolean;
}

export async function audit({ repo, last, json }: AuditFlags): Promise<void> {
  if (!/^[1-9]\d{0,5}$/.test(last)) throw new ConfigError(["--last takes a number of lines, such as 100."]);
  return withRunningServer(async (records) => {
    const known = await records.directory.all();
    const chosen = known.filter(({ name }) => name.toLowerCase() === (repo ?? name).toLowerCase());
    if (repo !== undefined && chosen.length === 0)
      throw new ConfigError([
        `Coppice knows no repository ${repo}. \`coppice status --json\` lists those that it does.`,
      ]);
    const all = await Promise.all(
      chosen.map(async ({ id, name }) =>
        (await records.audit.list(id, Number(last))).map((deed) => ({ repository: name, ...deed })),
      ),
    );
    const deeds = all
      .flatMap((ofOne) => ofOne.toReversed())
      .toSorted((one, other) => one.at - other.at)
      .slice(-Number(last))
      .map((deed) => ({ ...deed, at: new Date(deed.at).toISOString() }));
    if (json) return console.log(JSON.stringify(deeds));
    const lines = deeds.map(({ at, repository, on, by, via, what, text, refused }) =>
      printable(
        `${at}  ${repository}${on ? `#${on}` : ""}  ${by} (${via})  ${refused ? "refused: " : ""}${what} ${text ?? ""}`,
      ).trimEnd(),
    );
    console.log(lines.join("\n") || "Nobody has commanded anything yet.");
  });
}
