/** Where bare commands are off, Coppice's advice names the form that works. What it quotes stays as it is. */
export function withCommandForm(text: string, bare: boolean): string {
  if (bare) return text;
  return text.replaceAll(/^(?!>).*$/gm, (line) =>
    line.replaceAll(/`\/(?!coppice\b)([a-z]+)(?=[ `])/g, "`/coppice $1"),
  );
}
