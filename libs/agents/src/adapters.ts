// One line for each agent.
export { factoryDroid } from './factory-droid/adapter.js';
