import type { ComponentChildren } from 'preact';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

interface Titled {
  title: string;
  note?: ComponentChildren;
  children?: ComponentChildren;
}

export const Heading = ({ title, note, children }: Titled) => (
  <div class="heading">
    <div>
      <h1>{title}</h1>
      {note && <p class="muted">{note}</p>}
    </div>
    {children}
  </div>
);

export const Card = ({ title, note, action, children }: Titled & { action?: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    <header>
      <div>
        <h2>{title}</h2>
        {note && <p class="muted">{note}</p>}
      </div>
      {action}
    </header>
    {children}
  </section>
);

export const Figure = ({ title, note, tone = 'plain', children }: Titled & { tone?: Tone }) => (
  <div class="figure" role="group" aria-label={title}>
    <span class="muted">{title}</span>
    <strong class={tone}>{children}</strong>
    <span class="muted">{note}</span>
  </div>
);

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

/** `filled` and `ahead` are fractions; `ahead` is drawn fainter, behind. The text beside it has the figures. */
export function Meter({ filled, ahead = 0, colour }: { filled: number; ahead?: number; colour: string }) {
  const bar = (fraction: number) => ({ width: `${Math.min(fraction || 0, 1) * 100}%`, background: `var(--${colour})` });
  return (
    <span class="meter" aria-hidden="true">
      <span class="ahead" style={bar(ahead)} />
      <span style={bar(filled)} />
    </span>
  );
}

interface ChoiceProps {
  label: string;
  options: Record<string, ComponentChildren>;
  value: string;
  onChange: (value: string) => void;
}

export const Segments = ({ label, options, value, onChange }: ChoiceProps) => (
  <div class="segments" role="group" aria-label={label}>
    {Object.entries(options).map(([name, text]) => (
      <button key={name} aria-pressed={name === value} onClick={() => onChange(name)}>
        {text}
      </button>
    ))}
  </div>
);

export interface Column<Row> {
  head: string;
  cell: (row: Row) => ComponentChildren;
  /** `number` aligns right, and `extra` is left out on a narrow screen. */
  kind?: 'number' | 'extra' | 'number extra';
}

export const Table = <Row,>({ rows, columns }: { rows: Row[]; columns: Column<Row>[] }) => (
  <div class="table">
    <table>
      <thead>
        <tr>
          {columns.map(({ head, kind }) => (
            <th key={head} scope="col" class={kind}>
              {head}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {columns.map(({ head, kind, cell }) => (
              <td key={head} class={kind}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);
