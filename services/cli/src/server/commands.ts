import { SERVICES, type ServiceName } from '@fleetmeter/runtime';
import { Argument, type Command } from 'commander';

export function addServerCommands(program: Command): Command {
  program
    .command('serve')
    .description('Run the named services, all by default')
    .addArgument(new Argument('[services...]').choices(SERVICES))
    .action(async (names: ServiceName[]) => {
      const { serve } = await import('./serve.js');
      await serve(names.length > 0 ? names : SERVICES);
    });
  program
    .command('migrate')
    .description("Bring the database's tables, roles and services' logins up to date")
    .option('--json', 'print the migrations applied as JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const { migrateOnce } = await import('./storage.js');
      const applied = await migrateOnce();
      const forPeople = applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.';
      console.log(json ? JSON.stringify({ applied }) : forPeople);
    });
  return program;
}
