export * from './names.js';
export * from './shipped.js';
