/** A PR and those that it is stacked on, the lowest first. PRs that are based on each other in a circle appear once. */
export function getStack<Pull extends { branch?: string; base: string }>(pulls: Pull[], top: Pull) {
  const stack: [Pull, ...Pull[]] = [top];
  for (;;) {
    const parent = pulls.find(({ branch }) => branch === stack[0].base);
    if (!parent || stack.includes(parent)) return stack;
    stack.unshift(parent);
  }
}

/** Those of `pulls` that one of `children` is stacked on. They are few, so a loop over all PRs gives these to `getStack`. */
export function selectParents<Pull extends { branch?: string; base: string }>(
  pulls: Pull[],
  children = pulls,
) {
  const bases = new Set<string | undefined>(children.map(({ base }) => base));
  return pulls.filter(({ branch }) => bases.has(branch));
}
