/** Lets a number of tasks run at once, and the others in the order in which they came. */
export function slots(free: number): (task: () => Promise<void>) => Promise<void> {
  const waiting: (() => void)[] = [];
  return async (task) => {
    if (free > 0) free -= 1;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      await task();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free += 1;
    }
  };
}
