export * from './fleetmeter.js';
export * from './process.js';
