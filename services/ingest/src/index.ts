import { startShell, type StartService } from '@fleetmeter/shell';
import { Module } from '@nestjs/common';
import { IngestService } from './ingest.service.js';

@Module({ providers: [IngestService] })
class IngestModule {}

export const start: StartService = (context) => startShell(IngestModule, context, IngestService);
