import { Module } from '@nestjs/common';
import { BudgetsController } from './budgets.controller.js';
import { RatesController } from './rates.controller.js';
import { UsageController } from './usage.controller.js';

@Module({ controllers: [UsageController, RatesController, BudgetsController] })
export class CostModule {}
