/** The value that `share` of all values do not exceed. */
export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)];
export const median = (values) => quantile(values, 0.5);

/** How long the task takes, in milliseconds. */
export async function timed(task) {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

export const round = (number) => Number(number.toPrecision(3)).toLocaleString("en");
export const time = (milliseconds) =>
  milliseconds < 1000 ? `${round(milliseconds)} ms` : `${round(milliseconds / 1000)} s`;

/** One line for one target. `ours` and `baseline` are text, and `ratio` says how they compare. */
export function report(name, { ours, baseline, ratio, target, met }) {
  const figures = [`Coppice ${ours}`, baseline && `baseline ${baseline}`, ratio].filter(Boolean).join("; ");
  console.log(`${name}: ${figures}. Target: ${target}. ${met ? "Met" : "MISSED"}.`);
}

export const range = (length) => Array.from({ length }, (_, index) => index);
