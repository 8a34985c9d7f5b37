import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
  type ChartConfiguration,
} from 'chart.js';
import { useContext, useEffect, useRef } from 'preact/hooks';
import { money, percent, shortMoney } from '../data/format.js';
import { ThemeContext } from './theme.js';

Chart.register(
  BarController,
  BarElement,
  LineController,
  LineElement,
  PointElement,
  CategoryScale,
  LinearScale,
  Tooltip,
);

export interface Series {
  name: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  values: (number | null)[];
}

interface Props {
  title: string;
  labels: string[];
  /** Dollars, stacked. */
  bars: Series[];
  /** Fractions, on an axis of their own. */
  lines?: Series[];
}

function configure({ labels, bars, lines = [] }: Props, canvas: HTMLCanvasElement): ChartConfiguration<'bar' | 'line'> {
  // A canvas cannot read the style sheet's variables, but its element can resolve them.
  const paint = (colour: string) => {
    canvas.style.color = `var(--${colour})`;
    return getComputedStyle(canvas).color;
  };
  const dataset = ({ name, colour, values }: Series) => ({
    label: name,
    data: values,
    backgroundColor: paint(colour),
    borderColor: paint(colour),
  });
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const ticks = { color: paint('muted'), maxTicksLimit: 6 };
  const axis = { border: { display: false }, grid: { display: false } };
  return {
    type: 'bar',
    data: {
      labels,
      datasets: [
        ...lines.map((line) => ({
          ...dataset(line),
          type: 'line' as const,
          yAxisID: 'share',
          borderWidth: 2,
          pointRadius: labels.length > 1 ? 0 : 3,
          spanGaps: true,
        })),
        ...bars.map((bar) => ({
          ...dataset(bar),
          order: 1,
          maxBarThickness: 44,
          borderRadius: 2,
          categoryPercentage: 0.86,
        })),
      ],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: { ...axis, stacked: true, ticks: { ...ticks, maxTicksLimit: 10, maxRotation: 0, autoSkipPadding: 20 } },
        y: {
          ...axis,
          stacked: true,
          grid: { color: paint('line'), drawTicks: false },
          ticks: {
            ...ticks,
            maxTicksLimit: 9,
            padding: 8,
            callback: (usd, _, all) =>
              (all.every(({ value }) => Number.isInteger(value)) ? shortMoney : money)(Number(usd)),
          },
        },
        share: {
          ...axis,
          display: lines.length > 0,
          position: 'right',
          min: 0,
          suggestedMax: 1,
          ticks: { ...ticks, callback: (part) => percent(Number(part)) },
        },
      },
      plugins: {
        tooltip: {
          padding: 10,
          boxPadding: 4,
          usePointStyle: true,
          // A column with nothing in it keeps one line, so that the arrow keys show where they are.
          filter: ({ raw }, index, all) => Boolean(raw) || (index === 0 && !all.some((item) => item.raw)),
          callbacks: {
            label: ({ dataset: { label = '' }, datasetIndex, raw }) =>
              raw ? `${label}: ${(datasetIndex < lines.length ? percent : money)(Number(raw))}` : 'No cost recorded',
            footer: (items) =>
              bars.length > 1 && items.length > 1
                ? `Total: ${money(items.reduce((sum, { raw }) => sum + Number(raw), 0))}`
                : '',
          },
        },
      },
    },
  };
}

/** The arrow keys move through its columns. A screen reader gets the same figures as a table. */
export function CostChart(props: Props) {
  const { title, labels, bars, lines = [] } = props;
  const { isDark } = useContext(ThemeContext);
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<'bar' | 'line'>>(null);
  const column = useRef(0);
  useEffect(() => {
    const drawn = canvas.current && new Chart(canvas.current, configure(props, canvas.current));
    chart.current = drawn;
    return () => drawn?.destroy();
  }, [JSON.stringify(props), isDark]);

  const series = [...bars, ...lines];
  const point = (index: number | undefined) => {
    column.current = Math.max(0, Math.min(index ?? 0, labels.length - 1));
    const active =
      index === undefined ? [] : series.map((_, datasetIndex) => ({ datasetIndex, index: column.current }));
    chart.current?.tooltip?.setActiveElements(active, { x: 0, y: 0 });
    chart.current?.update();
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key === 'ArrowLeft' || key === 'ArrowRight') point(column.current + (key === 'ArrowLeft' ? -1 : 1));
  };
  return (
    <>
      <div class="chart">
        <canvas
          ref={canvas}
          role="img"
          aria-label={title}
          tabIndex={0}
          onKeyDown={onKeyDown}
          onFocus={() => point(labels.length)}
          onBlur={() => point(undefined)}
        />
      </div>
      <ul class="legend" aria-hidden="true">
        {series.map(({ name, colour }) => (
          <li key={colour}>
            <i style={{ background: `var(--${colour})` }} />
            <span class="clip">{name}</span>
          </li>
        ))}
      </ul>
      <div class="unseen">
        <table aria-label={title}>
          <tbody>
            <tr>
              <td />
              {series.map(({ name, colour }) => (
                <th key={colour} scope="col">
                  {name}
                </th>
              ))}
            </tr>
            {labels.map((label, index) => (
              <tr key={index}>
                <th scope="row">{label}</th>
                {series.map((one) => {
                  const value = one.values[index] ?? null;
                  return <td key={one.colour}>{value !== null && (bars.includes(one) ? money : percent)(value)}</td>;
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}
