import type { Command } from 'commander';
import { apiCommand, openApi, type ApiOptions } from '../api-command.js';

async function reseal(options: ApiOptions): Promise<void> {
  const api = await openApi(options);
  const resealed = await api.call<{ hashing_keys: number; destinations: number }>('POST', '/api/secrets/reseal');
  api.print(
    resealed,
    `Sealed anew: ${resealed.hashing_keys} hashing keys, ${resealed.destinations} destinations.\n` +
      'The database needs no older secret now. Keep one while the raw topic, dead letters or a backup may still need it.',
  );
}

export function addSecretCommands(program: Command): void {
  const secret = program.command('secret').description("Rotation of the server's secret");
  apiCommand(secret, 'reseal', 'Seal what the database holds with the current secret').action(reseal);
}
