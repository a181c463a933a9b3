/** The stylesheet has this many colours. */
export const MAX_SERIES = 6;
const [TOP, BOTTOM, HEIGHT] = [18, 216, 240];
/** In percent of the width, so that the chart fits any screen and its text keeps its size. */
const LEFT = 0.5;

interface BarChartProps {
  name: string;
  series: string[];
  /** `amounts` has one for each series. */
  columns: { label: string; amounts: number[] }[];
  format(this: void, amount: number): string;
}

/** A round number, at least `max`, whose half is round too. */
function roundAxisMax(max: number): number {
  const power = 10 ** Math.floor(Math.log10(max));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= max) ?? 10);
}

const total = (amounts: number[]) => amounts.reduce((sum, amount) => sum + amount, 0);

export function BarChart({ name, series, columns, format }: BarChartProps) {
  const axisMax = roundAxisMax(Math.max(...columns.map(({ amounts }) => total(amounts))));
  const toY = (amount: number) => BOTTOM - ((BOTTOM - TOP) * amount) / axisMax;
  const width = (100 - LEFT) / columns.length;
  const last = columns.length - 1;
  const middle = Math.floor(last / 2);
  const labelled = [
    [0, "0%", "start"],
    [middle, `${LEFT + width * (middle + 0.5)}%`, "middle"],
    [last, "100%", "end"],
  ] as const;
  return (
    <figure class="card chart">
      <svg width="100%" height={HEIGHT} role="img" aria-label={name}>
        {[0, axisMax / 2, axisMax].map((amount) => (
          <line x1="0" x2="100%" y1={toY(amount)} y2={toY(amount)} />
        ))}
        {columns.flatMap(({ label, amounts }, column) =>
          amounts.map((amount, index) => {
            const y = toY(total(amounts.slice(0, index + 1)));
            const x = `${LEFT + width * (column + 0.15)}%`;
            return (
              amount > 0 && (
                <rect
                  class={`series-${index}`}
                  x={x}
                  y={y}
                  width={`${width * 0.7}%`}
                  height={BOTTOM - toY(amount)}
                >
                  <title>{`${label}, ${series[index]}: ${format(amount)}`}</title>
                </rect>
              )
            );
          }),
        )}
        {[axisMax / 2, axisMax].map((amount) => (
          <text x="0" y={toY(amount) - 5}>
            {format(amount)}
          </text>
        ))}
        {labelled.map(([column, x, anchor]) => (
          <text x={x} y={HEIGHT - 6} text-anchor={anchor}>
            {columns[column]?.label}
          </text>
        ))}
      </svg>
      <figcaption class="series">
        {series.map((label, index) => (
          <span>
            <i class={`series-${index}`} /> {label}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
