export * from './adapter.js';
export * from './common.js';
export * from './registry.js';
export * from './reports.js';
