export const section = (title: string, ...parts: (string | false | undefined)[]) => {
  const text = parts.filter(Boolean).join("\n\n");
  return text && `## ${title}\n\n${text}`;
};

export const buildToolsSection = (command: string) =>
  section(
    "Coppice's tools",
    `They are on the MCP server \`coppice\`. Without that, run \`${command} NAME --option value\`; alone, it lists them. If only a person can decide something, use \`ask\` and end your turn.`,
  );
