// Builds on `npm ci`, `npm pack` and installs from a git URL. A global git install comes without dev dependencies.
import { execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');

if (!existsSync(join(root, 'node_modules/esbuild'))) {
  const env = { ...process.env, npm_config_global: 'false', npm_config_location: 'project' };
  delete env.npm_config_prefix;
  execSync('npm ci --include=dev --ignore-scripts', { cwd: root, env, stdio: 'inherit' });
}
// Chunks are named by their content, so those of earlier builds would be packed too.
rmSync(join(root, 'dist'), { recursive: true, force: true });
await import('./bundle.js');
