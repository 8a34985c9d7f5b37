import type { Command } from 'commander';

export function addCostCommands(program: Command): Command {
  return program;
}
