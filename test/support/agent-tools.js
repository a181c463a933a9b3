import { stringify } from "yaml";

/** A plan, as a planner or an issue writes it. */
export const planBlock = (plan) => `\`\`\`coppice\n${stringify(plan)}\`\`\``;

/** The command by which a turn's agent reaches Coppice's tools. */
export const getToolsCommand = ({ prompt }) => /\/\S+\/tools(?= NAME)/.exec(prompt)[0];

/** Calls one of Coppice's tools as the agent of a turn, through the command. Gives `{status, text}`. */
export async function attemptTool(turn, name, options = {}) {
  const words = Object.entries(options).flatMap(([key, value]) =>
    [value].flat().map((one) => `--${key} '${String(one).replaceAll("'", `'\\''`)}'`),
  );
  const { status, stdout, stderr } = await turn.attempt([getToolsCommand(turn), name, ...words].join(" "));
  return { status, text: (stdout + stderr).trim() };
}

export async function callTool(turn, name, options) {
  const { status, text } = await attemptTool(turn, name, options);
  if (status !== 0) throw new Error(`${name} was refused: ${text}`);
  return text;
}

export async function callRefusedTool(turn, name, options) {
  const { status, text } = await attemptTool(turn, name, options);
  if (status === 0) throw new Error(`${name} was not refused: ${text}`);
  return text;
}
