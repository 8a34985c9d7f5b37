export * from './adapter.js';
export * from './common.js';
export * from './connector.js';
export { TEST_AGENT } from './doctor/adapter.js';
export * from './registry.js';
export * from './reports.js';
