import type { Command } from 'commander';
import { addBudgetCommands } from './budget-commands.js';
import { addRateCommands } from './rate-commands.js';
import { addReportCommand } from './report-command.js';

export function addCostCommands(program: Command): void {
  addReportCommand(program);
  addBudgetCommands(program);
  addRateCommands(program);
}
