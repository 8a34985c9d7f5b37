import assert from 'node:assert';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort, ServerProcess } from '@fleetmeter/testing';
import { toolPath } from './tools.js';

/** A kube-apiserver and its etcd on loopback, with `kubeconfig` in the folder. No controller or kubelet runs. */
export async function startControlPlane(folder) {
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const [port, etcd, peer] = [
    await freePort(),
    ...[await freePort(), await freePort()].map((free) => `http://127.0.0.1:${free}`),
  ];
  const server = `https://127.0.0.1:${port}`;
  const token = randomUUID();
  const ca = join(folder, 'apiserver.crt');
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const signingKey = file('signing.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  file(
    'kubeconfig',
    JSON.stringify({
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': ca } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    }),
  );

  async function api(method, path, body) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const sent = request(server + path, { method, headers, ca: readFileSync(ca) }).end(JSON.stringify(body));
    const [reply] = await once(sent, 'response');
    const answer = await text(reply);
    assert(reply.statusCode < 300, `${method} ${path}: ${answer}`);
    return answer.startsWith('{') ? JSON.parse(answer) : answer;
  }

  const launcher = async (name, flags, probe) =>
    new ServerProcess({
      program: await toolPath(name),
      args: Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
      logFile: join(folder, `${name}.log`),
      signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
      probe,
    });
  const storeFlags = {
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
  };
  const apiFlags = {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'cert-dir': folder,
    'token-auth-file': file('tokens.csv', `${token},admin,1,system:masters\n`),
    'authorization-mode': 'RBAC',
    'service-cluster-ip-range': '10.0.0.0/24',
    'service-account-issuer': server,
    'service-account-key-file': signingKey,
    'service-account-signing-key-file': signingKey,
  };
  const servers = [
    await launcher('etcd', storeFlags, () => fetch(`${etcd}/health`)),
    await launcher('kube-apiserver', apiFlags, () => api('GET', '/readyz')),
  ];
  for (const launched of servers) await launched.start();
  return { api, close: () => Promise.all(servers.map((launched) => launched.kill())) };
}
