import { ConfigError } from "../../text/errors.ts";
import { withRunningServer } from "../with-running-server.ts";
import { printableLine } from "../../text/printable.ts";

export async function run({ repo, last, json }: { repo?: string; last: string; json?: boolean }) {
  if (!/^[1-9]\d{0,5}$/.test(last)) throw new ConfigError("--last takes a number of lines, such as 100.");
  return withRunningServer(async (records) => {
    const known = await records.knownRepositories.all();
    const chosen = known.filter(({ name }) => name.toLowerCase() === (repo ?? name).toLowerCase());
    if (repo !== undefined && chosen.length === 0)
      throw new ConfigError(
        `Coppice knows no repository ${repo}. \`coppice status --json\` lists those that it does.`,
      );
    const all = await Promise.all(
      chosen.map(async ({ id, name }) =>
        (await records.audit.list(id, Number(last))).map((entry) => ({ repository: name, ...entry })),
      ),
    );
    const entries = all
      .flatMap((list) => list.toReversed())
      .toSorted((one, other) => one.at - other.at)
      .slice(-Number(last))
      .map((entry) => ({ ...entry, at: new Date(entry.at).toISOString() }));
    if (json) return console.log(JSON.stringify(entries));
    const lines = entries.map(({ at, repository, on, by, via, what, text, refused }) =>
      [
        at,
        repository + (on ? `#${on}` : ""),
        `${by} (${via})`,
        `${refused ? "refused: " : ""}${what} ${text ?? ""}`,
      ]
        .map(printableLine)
        .join("  "),
    );
    console.log(lines.join("\n") || "Nobody has commanded anything yet.");
  });
}
