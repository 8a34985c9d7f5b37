import { Module } from '@nestjs/common';
import { ApiController } from './api/api.controller.js';
import { CostModule } from './cost/cost.module.js';
import { DeadModule } from './dead/dead.module.js';
import { DestinationsModule } from './destinations/destinations.module.js';
import { HealthModule } from './health/health.module.js';
import { JobsModule } from './jobs/jobs.module.js';
import { PageController } from './page/page.controller.js';
import { TenancyModule } from './tenancy/tenancy.module.js';

@Module({
  imports: [TenancyModule, CostModule, DestinationsModule, HealthModule, JobsModule, DeadModule],
  controllers: [ApiController, PageController],
})
export class ConsoleModule {}
