export * from './guards/guards.js';
export * from './manage.js';
export * from './spec.js';
export { resealDestinations } from './stored.js';
