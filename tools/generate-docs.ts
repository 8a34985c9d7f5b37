// Rewrites every generated file. Each module in tools/generated exports `files()`, which maps paths to content.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { packagePath } from '@fleetmeter/runtime';

type Generator = () => Record<string, string> | Promise<Record<string, string>>;

export async function generatedFiles(): Promise<[path: string, content: string][]> {
  const generated = [];
  for (const name of readdirSync(packagePath('tools/generated'))) {
    const { files } = (await import(packagePath('tools/generated', name))) as { files: Generator };
    generated.push(...Object.entries(await files()));
  }
  return generated;
}

if (process.argv[1] === import.meta.filename) {
  for (const [path, content] of await generatedFiles()) {
    mkdirSync(dirname(packagePath(path)), { recursive: true });
    writeFileSync(packagePath(path), content);
  }
}
