import type { Command } from 'commander';
import { addApplyCommand } from './apply.js';
import { addAuditCommand } from './audit.js';
import { addKeyCommands } from './keys.js';
import { addPeopleCommands } from './people.js';
import { addSecretCommands } from './secret.js';
import { addTenantCommands } from './tenants.js';

export function addTenancyCommands(program: Command): Command {
  addTenantCommands(program);
  addKeyCommands(program);
  addPeopleCommands(program);
  addApplyCommand(program);
  addAuditCommand(program);
  addSecretCommands(program);
  return program;
}
