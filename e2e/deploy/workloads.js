import { chmodSync, chownSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { packagePath } from '@fleetmeter/runtime';
import { createTestDatabase, runProgram, serverFolder, startPostgres, UNPRIVILEGED } from '@fleetmeter/testing';
import { podsOf, render, valuesOf } from './chart.js';
import { startExampleKafka } from './example-kafka.js';
import { localPod } from './local-pod.js';

const read = (path) => readFileSync(path, 'utf8');

async function startTlsPostgres() {
  const folder = serverFolder('certificate');
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  await runProgram('openssl', [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=localhost'],
    ...['-addext', 'subjectAltName=DNS:localhost', '-keyout', key, '-out', cert],
  ]);
  chmodSync(key, 0o600);
  if (UNPRIVILEGED) chownSync(key, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  const postgres = await startPostgres({ settings: { ssl: 'on', ssl_cert_file: cert, ssl_key_file: key } });
  return { ...postgres, ca: read(cert), close: () => postgres.close().then(() => rmSync(folder, { recursive: true })) };
}

/** The chart's `secure` scenario as local pods, not yet started, with a Kafka and a Postgres that ask for TLS and logins. */
export async function prepareWorkloads(folder, baseEnv) {
  const [kafka, postgres] = await Promise.all([startExampleKafka(), startTlsPostgres()]);
  const owner = new URL((await createTestDatabase(postgres.url)).url);
  const objects = await render(folder, valuesOf('secure'), {
    postgres: { host: 'localhost', port: Number(owner.port), database: owner.pathname.slice(1) },
    kafka: { brokers: [kafka.env.KAFKA_BROKERS] },
  });
  await runProgram(packagePath('deploy/make-secrets.sh'), [join(folder, 'secrets.env')]);
  const secrets = {
    fleetmeter: parseEnv(read(join(folder, 'secrets.env'))),
    tenants: { TEAM: 'Köln: "payments"' },
    'postgres-app': { username: owner.username, password: owner.password },
    'postgres-ca': { 'ca.crt': postgres.ca },
    'kafka-ca': { 'ca.crt': read(kafka.env.FLEETMETER_KAFKA_CA_FILE) },
    'kafka-client': {
      'tls.crt': read(kafka.env.FLEETMETER_KAFKA_CERT_FILE),
      'tls.key': read(kafka.env.FLEETMETER_KAFKA_KEY_FILE),
    },
    ...kafka.logins,
  };
  const configMaps = Object.fromEntries(
    objects.filter(({ kind }) => kind === 'ConfigMap').map(({ metadata, data }) => [metadata.name, data]),
  );
  const pods = {};
  for (const [name, spec] of Object.entries(podsOf(objects))) {
    pods[name] = await localPod(spec, { folder, secrets, configMaps, baseEnv });
  }
  const close = async () => {
    await Promise.all(Object.values(pods).map(({ server }) => server.kill()));
    await Promise.all([kafka.close(), postgres.close()]);
  };
  return { pods, kafka, postgres, close };
}
