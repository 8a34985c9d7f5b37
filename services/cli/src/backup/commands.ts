import type { Command } from 'commander';

interface Options {
  json?: boolean;
}

const print = ({ json }: Options, result: object, forPeople: string) =>
  console.log(json ? JSON.stringify(result) : forPeople);

export function addBackupCommands(program: Command): void {
  program
    .command('backup <file>')
    .description(
      'Write the whole install, with the keys to its sealed data, to a new file; stop an embedded server first',
    )
    .option('--json', 'print the result as JSON')
    .action(async (file: string, options: Options) => {
      const tenants = await (await import('./backup.js')).backUp(file);
      const warning = "It holds the install's keys: guard it as you would the secret.";
      print(options, { file, tenants }, `Wrote ${file} (tenants: ${tenants.join(', ') || 'none'}).\n${warning}`);
    });
  program
    .command('restore <file>')
    .description(
      "Fill an empty database from a backup, and seal its data with this install's keys; - is standard input",
    )
    .option('--json', 'print the result as JSON')
    .action(async (file: string, options: Options) => {
      const tenants = await (await import('./restore.js')).restore(file);
      const outcome = 'Their keys and pseudonyms are unchanged. Serve with the secrets that this command had.';
      print(options, { tenants }, `Restored (tenants: ${tenants.join(', ') || 'none'}).\n${outcome}`);
    });
}
