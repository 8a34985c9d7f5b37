import type { Command } from 'commander';

export function addTenancyCommands(program: Command): Command {
  return program;
}
