import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { settingsOf } from './settings.js';

const folder = mkdtempSync(join(tmpdir(), 'headers-'));
afterAll(() => rmSync(folder, { recursive: true }));

test.each([
  ['plain', 'Authorization: Bearer a,b=\nX-Team: core\n', 'utf8'],
  [
    'with comments and a byte order mark',
    '\ufeff# see: wiki\r\nAuthorization: Bearer a,b=\r\n\r\nX-Team: core',
    'utf8',
  ],
  ['as PowerShell saves it', '\ufeffAuthorization: Bearer a,b=\r\nX-Team: core\r\n', 'utf16le'],
  ["as OpenTelemetry's variable has them", 'Authorization=Bearer%20a%2Cb=,X-Team=core', 'utf8'],
])('reads a file of headers %s', async (_, text, encoding) => {
  const path = join(folder, 'headers.txt');
  writeFileSync(path, text, encoding);
  const { headers } = await settingsOf('otlp', 'https://otel.example', { header: [`@${path}`] });
  expect(headers).toEqual({ Authorization: 'Bearer a,b=', 'X-Team': 'core' });
});
