import { readFile } from 'node:fs/promises';
import { ADAPTERS } from '@fleetmeter/agents';
import { packagePath } from '@fleetmeter/runtime';
import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { route, Route, type Call } from '../api/route.js';

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((name) => `${name} 'none'`),
  // With no policy allowed to make trusted types, the browser refuses to parse any string as markup.
  "require-trusted-types-for 'script'",
].join('; ');

async function send(reply: FastifyReply, name: string, type: string): Promise<void> {
  const body = await readFile(packagePath('dist/page', name));
  await reply
    .headers({
      'content-type': `${type}; charset=utf-8`,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-cache',
    })
    .send(body);
}

const setup = route({
  method: 'GET',
  path: '/api/setup',
  access: 'any',
  summary: 'Where ingest listens, and the agents that `connect` knows',
  response: z.object({
    ingest_url: z.string().nullable().describe("The console service's `FLEETMETER_INGEST_URL`."),
    ingest_port: z.int(),
    agents: z.array(z.string()),
  }),
});

@Controller()
export class PageController {
  @Get('/')
  page(@Res() reply: FastifyReply) {
    return send(reply, 'index.html', 'text/html');
  }

  @Get('/page.js')
  script(@Res() reply: FastifyReply) {
    return send(reply, 'page.js', 'text/javascript');
  }

  @Get('/page.css')
  styles(@Res() reply: FastifyReply) {
    return send(reply, 'page.css', 'text/css');
  }

  @Get('/icon.svg')
  icon(@Res() reply: FastifyReply) {
    return send(reply, 'icon.svg', 'image/svg+xml');
  }

  @Route(setup)
  setup({ config }: Call<typeof setup>) {
    return {
      ingest_url: config.FLEETMETER_INGEST_URL ?? null,
      ingest_port: config.FLEETMETER_HTTP_PORT,
      agents: ADAPTERS.filter((adapter) => adapter.connector).map((adapter) => adapter.id),
    };
  }
}
