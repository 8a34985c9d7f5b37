export * from './first-start.js';
