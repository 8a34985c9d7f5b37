export * from './dimensions.js';
export * from './events.js';
export { NAME_FILTERS } from './filters.js';
export * from './reconciliation.js';
export * from './sessions.js';
export { dayOf } from './time-range.js';
export * from './usage.js';
