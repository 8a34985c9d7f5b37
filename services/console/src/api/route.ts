import { applyDecorators, HttpCode, Req, RequestMapping, RequestMethod, Res } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { runCall } from './call.js';
import type { Call, RouteSpec } from './route-spec.js';

export type { Call, Caller, RouteSpec } from './route-spec.js';

/** Every route of the controllers imported so far. */
export const ROUTES: RouteSpec[] = [];

/** Keeps a declaration's exact type, for `Call<typeof spec>`. */
export const route = <const Spec extends RouteSpec>(spec: Spec): Spec => spec;

/** Makes a controller's method an API call: guarded, validated, audited and in the OpenAPI document. */
export function Route<Spec extends RouteSpec>(spec: Spec) {
  ROUTES.push(spec);
  return <Handler extends (call: Call<Spec>) => unknown>(
    controller: object,
    name: string,
    descriptor: TypedPropertyDescriptor<Handler>,
  ): void => {
    const handler = descriptor.value as Handler;
    (descriptor as PropertyDescriptor).value = function (this: object, request: FastifyRequest, reply: FastifyReply) {
      return runCall(spec, request, reply, (call) => handler.call(this, call));
    };
    Req()(controller, name, 0);
    Res({ passthrough: true })(controller, name, 1);
    applyDecorators(
      RequestMapping({ method: RequestMethod[spec.method], path: spec.path }),
      HttpCode(spec.status ?? 200),
      RouteConfig({ spec }),
    )(controller, name, descriptor);
  };
}
