export * from './collections.js';
export * from './errors.js';
export * from './logger.js';
export * from './package-path.js';
export * from './periodic.js';
export * from './service.js';
export * from './stage-counters.js';
export * from './sync-folder.js';
