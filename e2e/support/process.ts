import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { packagePath } from '@fleetmeter/runtime';

export type Env = Record<string, string>;

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** The settings of whoever runs the tests must not reach the program under test. */
const OUTER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(FLEETMETER_|KAFKA_|DATABASE_URL$|OTEL_)/.test(name)),
);

const alive = new Set<ChildProcess>();
process.on('exit', () => alive.forEach((child) => child.kill('SIGKILL')));

/** The bundled `fleetmeter` program, running. */
export class FleetmeterProcess {
  readonly child;
  readonly ended: Promise<Outcome>;
  stdout = '';
  stderr = '';

  constructor(
    readonly args: string[],
    readonly env: Env,
    input = '',
    program = packagePath('bin/fleetmeter.js'),
  ) {
    this.child = spawn(process.execPath, [program, ...args], { env: { ...OUTER_ENV, ...env } });
    alive.add(this.child);
    this.child.stdin.on('error', () => undefined).end(input);
    this.child.stdout.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    this.ended = once(this.child, 'close').then(() => {
      alive.delete(this.child);
      return { code: this.child.exitCode, stdout: this.stdout, stderr: this.stderr };
    });
  }

  get isRunning(): boolean {
    return alive.has(this.child);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Outcome> {
    this.child.kill(signal);
    return this.ended;
  }
}

export const runFleetmeter = (args: string[], env: Env, input?: string): Promise<Outcome> =>
  new FleetmeterProcess(args, env, input).ended;
