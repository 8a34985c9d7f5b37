import type { PeopleLoaded, Person } from '@fleetmeter/tenancy';
import type { Command } from 'commander';
import { openApi, tenantCommand, type ApiOptions } from '../api-command.js';
import { readInputFile } from '../files.js';

async function load(file: string, options: ApiOptions & { replace?: boolean }): Promise<void> {
  const api = await openApi(options);
  const loaded = await api.tenantCall<PeopleLoaded & { columns: string[] }>('POST', '/people', {
    query: { replace: options.replace },
    body: await readInputFile(file),
  });
  const { added, changed, unchanged, removed, erased, columns } = loaded;
  const lacking = ['team', 'name'].filter((column) => !columns.includes(column)).join(' or ');
  const remark = (lacking && ` The file has no ${lacking} column.`) + (erased ? ` Left out as erased: ${erased}.` : '');
  api.print(loaded, `Added ${added}, changed ${changed}, removed ${removed}; ${unchanged} unchanged.${remark}`);
}

async function list(options: ApiOptions): Promise<void> {
  const api = await openApi(options);
  const people = await api.tenantCall<{ rows: Person[] }>('GET', '/people');
  api.printRows(people, ['user', 'team', 'name'], 'No people yet; load them with: fleetmeter people load <file>');
}

async function lookUp(person: string, options: ApiOptions): Promise<void> {
  const api = await openApi(options);
  const found = await api.tenantCall<Person>('POST', '/people/lookup', { body: { person } });
  api.print(found, found.user);
}

async function remove(people: string[], options: ApiOptions & { all?: boolean }, command: Command): Promise<void> {
  if (people.length > 0 === Boolean(options.all)) command.error('fleetmeter: give either e-mails or --all');
  const api = await openApi(options);
  const body = { people: options.all ? 'all' : people };
  const answer = await api.tenantCall<{ removed: number }>('POST', '/people/remove', { body });
  api.print(answer, `Removed ${answer.removed}.`);
}

export function addPeopleCommands(program: Command): void {
  const people = program.command('people').description('Pseudonyms, and their teams and display names');
  tenantCommand(people, 'load <file>', 'Load a CSV with the columns email, team and name; e-mails are stored hashed')
    .option('--replace', 'remove the people whom the file lacks')
    .action(load);
  tenantCommand(people, 'list', 'List the people').action(list);
  tenantCommand(people, 'lookup <e-mail>', "Print a person's pseudonym").action(lookUp);
  tenantCommand(people, 'remove [e-mail...]', 'Forget teams and display names; `erase` removes usage too')
    .option('--all', 'of everyone')
    .action(remove);
}
