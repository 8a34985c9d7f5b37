import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { collectorProgram, freePort, requireProgram, ServerProcess } from '@fleetmeter/testing';

export const PROTOCOLS = ['grpc', 'http/json', 'http/protobuf'] as const;

const address = async () => `127.0.0.1:${await freePort()}`;
export const debianProgram = (name: string): string =>
  requireProgram(name, "install Debian's prometheus and prometheus-node-exporter packages");

async function launch(program: string, args: string[], logFile: string, readyUrl: string): Promise<ServerProcess> {
  const signals = { stop: 'SIGTERM', kill: 'SIGKILL' } as const;
  const server = new ServerProcess({ program, args, logFile, signals, probe: () => fetch(readyUrl) });
  await server.start();
  return server;
}

/** A Collector that writes what comes by each protocol to a file of its own. */
export async function startCollector(folder: string) {
  const inlets = [];
  for (const [index, protocol] of PROTOCOLS.entries()) {
    inlets.push({ protocol, id: index, endpoint: await address(), file: join(folder, `collected-${index}.json`) });
  }
  const config = {
    receivers: Object.fromEntries(
      inlets.map(({ id, protocol, endpoint }) => [
        `otlp/${id}`,
        { protocols: { [protocol.slice(0, 4)]: { endpoint } } },
      ]),
    ),
    exporters: Object.fromEntries(
      inlets.map(({ id, file }) => [`file/${id}`, { path: file, flush_interval: '100ms' }]),
    ),
    service: {
      telemetry: { metrics: { level: 'none' } },
      pipelines: Object.fromEntries(
        inlets.flatMap(({ id }) =>
          ['metrics', 'logs'].map(
            (signal) => [`${signal}/${id}`, { receivers: [`otlp/${id}`], exporters: [`file/${id}`] }] as const,
          ),
        ),
      ),
    },
  };
  const file = join(folder, 'collector.yaml');
  writeFileSync(file, JSON.stringify(config));
  const readyUrl = `http://${inlets.at(-1)?.endpoint ?? ''}`;
  return {
    server: await launch(await collectorProgram(), ['--config', file], join(folder, 'collector.log'), readyUrl),
    inlets: inlets.map((inlet) => ({
      ...inlet,
      /** OTLP/JSON requests. The last line may be half written. */
      requests: () => readFileSync(inlet.file, 'utf8').split('\n').slice(0, -1),
    })),
  };
}

/** A Prometheus with the jobs `api` and `node`, the second through a node-exporter that reads `textfiles`. */
export async function startPrometheus(folder: string, textfiles: string, api: { url: string; key: string }) {
  const [node, own] = [await address(), await address()];
  const { host, pathname } = new URL(api.url);
  const file = join(folder, 'prometheus.yaml');
  const scrape_configs = [
    { job_name: 'node', static_configs: [{ targets: [node] }] },
    {
      job_name: 'api',
      static_configs: [{ targets: [host] }],
      metrics_path: pathname,
      authorization: { credentials: api.key },
    },
  ];
  writeFileSync(file, JSON.stringify({ global: { scrape_interval: '2s' }, scrape_configs }));
  const nodeArgs = [
    '--collector.disable-defaults',
    '--collector.textfile',
    `--collector.textfile.directory=${textfiles}`,
  ];
  const ownArgs = [`--config.file=${file}`, `--storage.tsdb.path=${join(folder, 'tsdb')}`];
  const listen = (program: string, args: string[], at: string) =>
    launch(
      debianProgram(program),
      [...args, `--web.listen-address=${at}`],
      join(folder, `${program}.log`),
      `http://${at}/metrics`,
    );
  return {
    servers: await Promise.all([
      listen('prometheus-node-exporter', nodeArgs, node),
      listen('prometheus', ownArgs, own),
    ]),
    async value(query: string): Promise<number> {
      const reply = await fetch(`http://${own}/api/v1/query?query=${encodeURIComponent(query)}`);
      const { data } = (await reply.json()) as { data: { result: { value: [number, string] }[] } };
      return Number(data.result[0]?.value[1]);
    },
  };
}
