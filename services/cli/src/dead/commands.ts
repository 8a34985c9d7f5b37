import type { Command } from 'commander';

export function addDeadCommands(program: Command): Command {
  return program;
}
