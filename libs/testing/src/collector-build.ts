import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '@fleetmeter/runtime';
import { cachePath } from './cache.js';

const BUILDER = 'go.opentelemetry.io/collector/cmd/builder@v0.165.0';
const MANIFEST = packagePath('libs/testing/collector/manifest.yaml');

// The code stays optimized, as the benchmark needs. Debug data is left out, and the builder shares the compiled packages.
const GOFLAGS = '-trimpath -buildvcs=false -gcflags=all=-dwarf=false';

/** The path of a real OpenTelemetry Collector. The first call builds it with Go, which takes minutes. */
export async function collectorProgram(): Promise<string> {
  const program = cachePath(`otelcol-${hash('sha256', readFileSync(MANIFEST)).slice(0, 12)}`);
  if (existsSync(program)) return program;
  const cwd = await mkdtemp(`${program}-build-`);
  // The compiler spends much of its time collecting garbage unless it may use more memory.
  const env = { ...process.env, GOFLAGS, CGO_ENABLED: '0', GOGC: '400', GOMEMLIMIT: '1500MiB' };
  const go = (...args: string[]) => promisify(execFile)('go', args, { cwd, env, maxBuffer: Infinity });
  try {
    await go('run', BUILDER, '--config', MANIFEST, '--skip-compilation');
    await go('build', '-ldflags=-s -w', '-o', 'otelcol');
    await rename(join(cwd, 'otelcol'), program);
  } finally {
    await rm(cwd, { recursive: true });
  }
  return program;
}
