export * from './hashing.js';
export * from './key-cache.js';
export * from './keys.js';
export * from './names.js';
export * from './parse.js';
export * from './settings.js';
export * from './tenant-cache.js';
export * from './tenants.js';
