import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { opsUrlOf, type FleetmeterProcess } from '../support/index.js';

const PROBE_EVERY_MS = 400;

/** A TCP load balancer, which never retries. It follows `/readyz`, and uses every replica while none is ready. */
export class Balancer {
  private readonly isReady = new WeakMap<FleetmeterProcess, boolean>();
  private readonly servers: Server[] = [];
  private readonly probing = setInterval(() => void this.probe(), PROBE_EVERY_MS);
  private turn = 0;

  constructor(private readonly replicas: () => FleetmeterProcess[]) {}

  /** Gives the URL that stands for the replicas' port of that name. */
  async listen(portSetting: string): Promise<string> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
      const port = this.choose()?.env[portSetting];
      if (!port) return void near.destroy();
      const far = connect({ port: Number(port), host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
      near.on('error', () => far.destroy()).pipe(far);
      far.on('error', () => near.destroy()).pipe(near);
    });
    this.servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  async probe(): Promise<void> {
    const probes = this.replicas().map(async (replica) => {
      const answer = await fetch(`${opsUrlOf(replica)}/readyz`).then((reply) => reply.text(), String);
      this.isReady.set(replica, answer === 'ok\n');
    });
    await Promise.all(probes);
  }

  close(): void {
    clearInterval(this.probing);
    for (const server of this.servers) server.close();
  }

  private choose(): FleetmeterProcess | undefined {
    const ready = this.replicas().filter((replica) => this.isReady.get(replica));
    const choices = ready.length > 0 ? ready : this.replicas();
    return choices[this.turn++ % choices.length];
  }
}
