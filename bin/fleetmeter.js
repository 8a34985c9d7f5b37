#!/usr/bin/env node
// Older versions die inside a dependency with ERR_REQUIRE_ESM, so say it before importing any.
if (!process.features.require_module) {
  console.error(`fleetmeter needs Node 20.19, 22.12 or later; this is ${process.version}`);
  process.exit(1);
}
const { main } = await import('../dist/main.js');
await main(process.argv);
