// Bundles the workspaces into dist/, which is what the package ships.
// esbuild emits no decorator metadata, so Nest constructors name their dependencies with @Inject.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..');
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

await build({
  absWorkingDir: root,
  entryPoints: { main: 'services/cli/src/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  logLevel: 'warning',
});

await build({
  absWorkingDir: join(root, 'services/console/page'),
  entryPoints: ['index.html', 'icon.svg', { in: 'main.tsx', out: 'page' }, { in: 'styles/index.css', out: 'page' }],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: join(root, 'dist/page'),
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  logLevel: 'warning',
});
