import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { packagePath } from '@fleetmeter/runtime';
import { runProgram } from '@fleetmeter/testing';
import { toolPath } from './tools.js';

const linesOf = (name, pattern) =>
  [...readFileSync(packagePath(name), 'utf8').matchAll(pattern)].map(([, ...parts]) => parts);

/** Whatever `npm test` set for itself would steer the npm commands below. */
const OUTER_ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_|^NODE_ENV$/.test(name)));

/**
 * Follows the Dockerfile with plain commands on the Node that it names. Gives the image's environment, with its files
 * under `root`, and the npm package that was packed on the way.
 */
export async function buildImageFiles(folder) {
  const [source, root] = [join(folder, 'src'), join(folder, 'image')];
  for (const [name] of linesOf('.dockerignore', /^!(.+)/gm).filter(([name]) => existsSync(packagePath(name)))) {
    cpSync(packagePath(name), join(source, name), {
      recursive: true,
      filter: (path) => basename(path) !== 'node_modules',
    });
  }
  const nodeFolder = dirname(await toolPath('node'));
  const buildEnv = { ...OUTER_ENV, PATH: nodeFolder + delimiter + process.env.PATH, npm_config_prefer_offline: 'true' };
  for (const [command] of linesOf('Dockerfile', /^RUN (.+)/gm)) {
    await runProgram('sh', ['-c', command], { cwd: source, env: buildEnv });
  }
  for (const [from, to] of linesOf('Dockerfile', /^COPY --from=build .*\/src(\S+) (\S+)/gm)) {
    cpSync(source + from, root + to, { recursive: true, verbatimSymlinks: true });
  }
  const variables = linesOf('Dockerfile', /^ENV (.+)/gm).flatMap(([line]) => line.split(' '));
  const localize = (value) => value.replace(/^\//, `${root}/`).replace('$PATH', nodeFolder);
  return {
    root,
    env: Object.fromEntries(variables.map((pair) => pair.split('=')).map(([name, value]) => [name, localize(value)])),
    command: linesOf('Dockerfile', /^(?:ENTRYPOINT|CMD) (.+)/gm).flatMap(([json]) => JSON.parse(json)),
    tarball: join(
      source,
      readdirSync(source).find((name) => name.endsWith('.tgz')),
    ),
  };
}

/** Installs as a user does, on the Node that runs the tests. Gives a PATH that has the command. */
export async function installPackage(tarball, prefix) {
  const flags = ['--global', '--prefix', prefix, '--prefer-offline', '--no-audit', '--no-fund'];
  await runProgram('npm', ['install', ...flags, tarball], { cwd: dirname(prefix), env: OUTER_ENV });
  return [join(prefix, 'bin'), dirname(process.execPath)].join(delimiter);
}
