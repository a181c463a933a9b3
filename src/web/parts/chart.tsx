/** The stylesheet has this many colours. */
export const MAX_SERIES = 6;
const [TOP, BOTTOM, HEIGHT] = [18, 216, 240];
/** In hundredths of the width, so that the chart fits any screen and its text keeps its size. */
const LEFT = 0.5;

export interface BarChartProps {
  name: string;
  series: string[];
  /** `amounts` has one for each series. */
  columns: { label: string; amounts: number[] }[];
  format(this: void, amount: number): string;
}

/** A round number, no less than `most`, whose half is round too. */
function roundAxisMax(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= most) ?? 10);
}

const total = (amounts: number[]) => amounts.reduce((sum, amount) => sum + amount, 0);

export function BarChart({ name, series, columns, format }: BarChartProps) {
  const ceiling = roundAxisMax(Math.max(...columns.map(({ amounts }) => total(amounts))));
  const yOf = (amount: number) => BOTTOM - ((BOTTOM - TOP) * amount) / ceiling;
  const width = (100 - LEFT) / columns.length;
  const last = columns.length - 1;
  const labelled = [
    [0, "0%", "start"],
    [Math.floor(last / 2), `${LEFT + width * (Math.floor(last / 2) + 0.5)}%`, "middle"],
    [last, "100%", "end"],
  ] as const;
  return (
    <figure class="card chart">
      <svg width="100%" height={HEIGHT} role="img" aria-label={name}>
        {[0, ceiling / 2, ceiling].map((amount) => (
          <line x1="0" x2="100%" y1={yOf(amount)} y2={yOf(amount)} />
        ))}
        {columns.flatMap(({ label, amounts }, column) =>
          amounts.map((amount, index) => {
            const y = yOf(total(amounts.slice(0, index + 1)));
            const x = `${LEFT + width * (column + 0.15)}%`;
            return (
              amount > 0 && (
                <rect
                  class={`series-${index}`}
                  x={x}
                  y={y}
                  width={`${width * 0.7}%`}
                  height={BOTTOM - yOf(amount)}
                >
                  <title>{`${label}, ${series[index]}: ${format(amount)}`}</title>
                </rect>
              )
            );
          }),
        )}
        {[ceiling / 2, ceiling].map((amount) => (
          <text x="0" y={yOf(amount) - 5}>
            {format(amount)}
          </text>
        ))}
        {labelled.map(([column, x, anchor]) => (
          <text x={x} y={HEIGHT - 6} text-anchor={anchor}>
            {columns[column]?.label}
          </text>
        ))}
      </svg>
      <figcaption class="legend">
        {series.map((label, index) => (
          <span>
            <i class={`series-${index}`} /> {label}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
