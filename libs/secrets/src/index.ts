export * from './keyring.js';
export * from './purposes.js';
