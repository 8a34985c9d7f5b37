// Rewrites the golden files, and starts one for each scenario named, as in `npm run golden -- codex/tools`.
import { writeFileSync } from 'node:fs';
import { goldenPath, goldenScenarios, goldenText, scenario } from '@fleetmeter/testing';

for (const one of [...goldenScenarios(), ...process.argv.slice(2).map(scenario)]) {
  writeFileSync(goldenPath(one), goldenText(one));
}
