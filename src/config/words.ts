export const listOf = (items: string[]) => new Intl.ListFormat("en-GB").format(items);

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${count} ${count === 1 ? noun : plural}`;
