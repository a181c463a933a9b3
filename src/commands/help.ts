import { code } from "../text/markdown/escape.ts";
import { codeList, paragraphs, table } from "../threads/wording/format.ts";
import type { Command } from "./shared/command.ts";

export function formatCommandTable(commands: Command[]): string {
  return table(
    ["Command", "What it does"],
    commands.map(({ name, syntax, summary }) => [code(`/${name} ${syntax}`.trim()), summary]),
  );
}

export function createHelpCommand(commands: () => Command[]): Command {
  return {
    name: "help",
    syntax: "",
    summary: "Show this list.",
    changesNoCode: true,
    decide: ({ harnessNames }) => ({
      reply: paragraphs(
        formatCommandTable(commands()),
        "Each also works as `/coppice <name>`. Where an issue has several threads, put a thread's id after the name.",
        harnessNames.length > 0 && `Agents (harnesses) that you can name: ${codeList(harnessNames)}.`,
      ),
    }),
  };
}
