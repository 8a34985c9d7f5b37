import type { Command } from 'commander';

export function addServerCommands(program: Command): Command {
  return program;
}
