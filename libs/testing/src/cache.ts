import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { packagePath } from '@fleetmeter/runtime';

/** A path in the checkout's ignored cache. Its parent folder exists. */
export function cachePath(...parts: string[]): string {
  const path = packagePath('.cache', ...parts);
  mkdirSync(dirname(path), { recursive: true });
  return path;
}
