import type { Command } from 'commander';

export function addJobCommands(program: Command): Command {
  return program;
}
