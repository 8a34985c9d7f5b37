import { Module } from '@nestjs/common';
import { DeadLetterKeeper } from './dead-letter-keeper.js';
import { DeadController } from './dead.controller.js';

@Module({ controllers: [DeadController], providers: [DeadLetterKeeper] })
export class DeadModule {}
