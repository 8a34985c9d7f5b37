export * from './cache.js';
export * from './ports.js';
export * from './servers.js';
export * from './stores.js';
export * from './telemetry.js';
export * from './console.js';
export * from './recordings.js';
export * from './sanitizing.js';
