import type { Command } from 'commander';
import { apiCommand } from '../api-command.js';
import type { DemoOptions } from './demo.js';

export function addDemoCommands(program: Command): void {
  apiCommand(program, 'demo', 'fill a tenant of its own with a month of a synthetic fleet')
    .option('-t, --tenant <name>', 'the tenant to make, or to bring up to date', 'demo')
    .option('--ingest-url <url>', "ingest's HTTP address (default: FLEETMETER_INGEST_URL, or this machine)")
    .action(async (options: DemoOptions) => (await import('./demo.js')).demo(options));
}
