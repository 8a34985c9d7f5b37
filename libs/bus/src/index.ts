export * from './origin.js';
export * from './port.js';
