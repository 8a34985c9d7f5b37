export * from './fleetmeter.js';
export * from './process.js';
export * from './recorded.js';
export * from './topics.js';
