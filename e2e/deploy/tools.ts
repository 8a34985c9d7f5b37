import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { condaPrograms, runProgram } from '@fleetmeter/testing';
import { afterAll } from 'vitest';

const PACKAGES = {
  helm: 'kubernetes-helm=4',
  'kube-apiserver': 'kubernetes-server=1.34',
  etcd: 'etcd=3',
  'docker-compose': 'docker-compose=5',
  actionlint: 'actionlint=1',
  node: 'nodejs=24',
};

export const toolPath = async (name: keyof typeof PACKAGES): Promise<string> =>
  join(await condaPrograms(PACKAGES[name], 'leave out the tests in e2e/deploy'), name);

/** With an environment of its own, so that it finds no cluster, daemon or credentials of whoever runs the tests. */
export const runTool = async (name: keyof typeof PACKAGES, args: string[], home: string): Promise<string> =>
  runProgram(await toolPath(name), args, { cwd: home, env: { HOME: home, KUBECONFIG: join(home, 'kubeconfig') } });

/** Call it at the top of a test file; the folder goes after the file's tests. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'fleetmeter-deploy-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
