import { readFileSync } from 'node:fs';
import { packagePath } from '@fleetmeter/runtime';
import { expect, test } from 'vitest';
import { generatedFiles } from './generate-docs.js';

test.each(await generatedFiles())('%s is current (`npm run docs` rewrites it)', (path, content) => {
  expect(readFileSync(packagePath(path), 'utf8')).toBe(content);
});
