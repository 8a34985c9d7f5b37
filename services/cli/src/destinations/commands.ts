import type { Command } from 'commander';

export function addDestinationCommands(program: Command): Command {
  return program;
}
