import { Module } from '@nestjs/common';
import { KeysController } from './keys.controller.js';
import { TenantsController } from './tenants.controller.js';

@Module({ controllers: [TenantsController, KeysController] })
export class TenancyModule {}
